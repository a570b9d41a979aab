package ui

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/punctual-cron/punctual/test/internal/check"
)

var pictures = flag.String("pictures", "", "a `directory` for screenshots")

// lowContrast lists the text whose contrast with its background is below WCAG's 4.5.
const lowContrast = `(() => {
  const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((v) => v / 255)
    .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)).reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (e) => { const colour = getComputedStyle(e).backgroundColor; return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour; };
  return [...document.querySelectorAll("body :not(svg *, option)")]
    .filter((e) => [...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim()))
    .filter((e) => { const ratio = luminance(getComputedStyle(e).color) / luminance(behind(e)); return Math.max(ratio, 1 / ratio) < 4.5; })
    .map((e) => e.outerHTML);
})()`

func (s *suite) testLayout(t *testing.T) {
	for name, path := range map[string]string{"overview": "", "cronjob": "cronjobs/billing/invoices"} {
		b := s.open(t, s.all, path)
		backgrounds := map[string]bool{}
		for _, look := range []struct {
			name, scheme string
			width        int64
		}{{"light", "light", 1440}, {"dark", "dark", 1440}, {"narrow", "light", 420}} {
			b.do(chromedp.EmulateViewport(look.width, 900))
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
			})
			check.NoError(t, err)
			b.picture(name + "-" + look.name)
			backgrounds[run(b, chromedp.Evaluate[string](`getComputedStyle(document.body).backgroundColor`))] = true
			if faint := run(b, chromedp.Evaluate[[]string](lowContrast)); len(faint) > 0 {
				t.Errorf("%s, %s: hard to read: %q", name, look.name, faint)
			}
			if width := run(b, chromedp.Evaluate[int64](`document.documentElement.scrollWidth`)); width > look.width {
				t.Errorf("%s, %s: the page is %d pixels wide in a window of %d", name, look.name, width, look.width)
			}
		}
		if len(backgrounds) != 2 {
			t.Errorf("%s: light and dark have the backgrounds %v", name, backgrounds)
		}
	}
}

func (b *tab) picture(name string) {
	if *pictures != "" {
		check.NoError(b, os.MkdirAll(*pictures, 0o755))
		check.NoError(b, os.WriteFile(filepath.Join(*pictures, name+".png"), run(b, chromedp.FullScreenshot(100)), 0o644))
	}
}
