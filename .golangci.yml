version: "2"

run:
  timeout: 15m
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        everywhere:
          deny:
            - pkg: k8s.io/kubernetes
              desc: it is not a library, and needs replace directives in every module that imports ours
        plugin:
          files: ["**/cmd/kubectl-punctual/**"]
          deny:
            - pkg: github.com/punctual-cron/punctual/controller
              desc: what the plugin shares with the controller belongs in the top-level internal directory
        page:
          files: ["**/cmd/kubectl-punctual/internal/web/**"]
          deny:
            - pkg: github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/command
              desc: what the page shares with a command belongs in internal/report
        reports:
          files: ["**/internal/report/**", "**/internal/cronjob/**", "!**/test/**"]
          deny:
            - pkg: github.com/spf13/cobra
              desc: a report knows nothing of flags
            - pkg: html
              desc: a report is plain values, which the page lays out
            - pkg: k8s.io/client-go
              desc: a report makes no request; package cluster loads its input
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/punctual-cron/punctual

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
