// Package compat tests the two promises of CONTRIBUTING.md. It needs bin/punctual
// and bin/kubectl-punctual, but no control plane and no git history.
//
// testdata/released lists what the manual of the last release shows: flags, plugin
// commands and their output, metrics, CRD fields and chart values. It also has the
// Go example that the manual links. Additions always pass. A test fails when a line
// of those lists no longer holds, unless the newest section of CHANGELOG.md says so:
//
//	Use `--new-flag` in your scripts. Breaks `punctual --old-flag`.
//
// The text in backquotes is the line, or its start up to a space, dot or bracket.
//
// testdata/stored has ledgers and objects as each release stored them. Those files
// never change, since users still have them, and no entry excuses a failure there.
// test/install also gives them to a real API server.
//
// At a release, on the released commit:
//
//  1. Run it on a real API server, and save what it stores in testdata/stored, until
//     each new field is set somewhere. Name the files COMMIT-KIND-TOPIC.json.
//  2. Make each new JSON field of the plugin appear in one of pluginRuns.
//  3. Run `make test-compat TESTFLAGS=-update`. It refuses to drop a line that
//     CHANGELOG.md does not name.
//  4. Move test/upgrade.mk, and the files that it names, to the release.
package compat
