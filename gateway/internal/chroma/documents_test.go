package chroma

import (
	"regexp"
	"testing"
)

func TestClassesTakeAllOfUnicode(t *testing.T) {
	for pattern, texts := range map[string][2]string{ // one that passes, and one that does not
		`^\w+$`: {"naïve", "a b"}, `^\W$`: {"-", "ï"}, `^[\d-]+$`: {"٣-7", "d"}, `^[^\s]$`: {"s", "\u00a0"},
		`^\\d$`: {`\d`, `\7`}, `^[]\w]+$`: {"]é", "["}, `^[[:digit:]\s]\D$`: {"\u2003x", "7٣"}, `^\[\d]$`: {"[٣]", "٣"},
	} {
		test, err := documentTestOf(object{"$regex": pattern})
		if err != nil || !test([]byte(texts[0])) || test([]byte(texts[1])) {
			t.Errorf("%s, as %s, does not tell %q apart: %v", pattern, withUnicodeClasses(pattern), texts, err)
		}
	}
}

// On printable ASCII, widening the classes changes nothing.
func FuzzClasses(f *testing.F) {
	f.Add(`[^]\w-]\D\\s[[:alpha:]\d]`, `!a\s7`)
	f.Add(`\Q\d[\E\d`, `\d[7`)
	printable := regexp.MustCompile(`^[ -~]*$`)
	f.Fuzz(func(t *testing.T, pattern, text string) {
		plain, err := regexp.Compile(pattern)
		if err != nil || !printable.MatchString(text) {
			return
		}
		wide, err := regexp.Compile(withUnicodeClasses(pattern))
		if err != nil || wide.MatchString(text) != plain.MatchString(text) {
			t.Errorf("%s, as %s, differs on %q: %v", pattern, withUnicodeClasses(pattern), text, err)
		}
	})
}
