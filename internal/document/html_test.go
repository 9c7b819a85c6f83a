package document

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestHTMLText(t *testing.T) {
	for source, want := range map[string]string{
		"<p>a\n  <b>b</b>c &amp; &eacute;&#x4e2d;</p><p>d<br>e<br><br>f":                        "a bc & é中\n\nd\ne\n\nf",
		"<style>p{}</style><script>if (a<b) '<p>'</script><!-- c --><template><p>t</template>a": "a",
		"<div hidden><div>x</div>x</div>a<span style='DISPLAY: none'><span>x</span>x</span>b":   "ab",
		"<p hidden>x<p>a<ul><li hidden><b>x<li>b</ul><div><i hidden>x</div>c":                   "a\n\nb\n\nc",
		"<table><tr hidden><td>x<tr><th>Dose<td>5<td hidden>x<td>10<tr><td>b</table>":           "Dose\t5\t10\nb",
		"<body hidden><nav>a</nav><p hidden=until-found>b<footer aria-hidden=true>c":            "a\n\nb\n\nc",
		"<noscript><p>a</p></noscript><details><summary>b</summary>c</details>":                 "a\n\nb\nc",
		"<pre>a\n  b</pre>4×10<sup>9</sup>/L":                                                   "a\n  b\n\n4×10^9/L",
		"a<img src=x alt='X-ray'>b<input value=70>kg<input type=hidden value=x><img hidden>":    "a X-ray b 70 kg",
		"<title/><script src='x'/><div hidden=''/><p>a <![CDATA[b < c]]></p>":                   "a b < c",
		"<svg><text>a</text><text>b</text></svg>":                                               "a b",
		strings.Repeat("<div><font>", 100_000) + "a" + strings.Repeat("</p>", 100_000):          "a",
	} {
		wantPassages(t, "a.html", source, Passage{Text: want})
	}
}

func TestHTMLHeadings(t *testing.T) {
	wantPassages(t, "a.htm", "<title>Leaflet</title>a<h1><div>Side\n<i>effects</i></div></h1>b<h2></h2>c<h2>Dose<p>d<h3>Last</h2>e",
		Passage{Text: "Leaflet\n\na", Heading: "Leaflet"},
		Passage{Text: "Side effects\n\nb\n\nc", Heading: "Side effects"},
		Passage{Text: "Dose\n\nd", Heading: "Dose"},
		Passage{Text: "Last\n\ne", Heading: "Last"})
}

func TestHTMLEncodings(t *testing.T) {
	for source, want := range map[string]string{
		"<meta charset=ISO-8859-1>caf\xe9 \x80":                                                 "café €",
		"<meta http-equiv=Content-Type content='text/html; charset=shift_jis'>\x93\xfa\x96\x7b": "日本",
		"<?xml version='1.0' encoding='windows-1251'?><p>\xe4\xe0":                              "да",
		strings.Repeat(" ", 2000) + "café":                                                      "café",
		"\ufeff<meta charset=ISO-8859-1>café":                                                   "café",
		"<meta charset=ISO-8859-1>café":                                                         "café",
		utf16("<meta charset=utf-8>café", unicode.LittleEndian):                                 "café",
	} {
		wantPassages(t, "a.html", source, Passage{Text: want})
	}
}
