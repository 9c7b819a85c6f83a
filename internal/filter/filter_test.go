package filter

import (
	"strings"
	"testing"
)

func mustParse(t interface{ Fatalf(string, ...any) }, text string) *Filter {
	f, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return f
}

func tableOf(records ...string) *Table {
	return NewTable(len(records), func(row int) []byte { return []byte(records[row]) })
}

func TestMeaning(t *testing.T) {
	for _, c := range []struct{ filter, pass, fail string }{ // records are split at "|"
		{`{}`, `|{}|{"a":1}`, ``},
		{`{"a":1}`, `{"a":1.0}| {"b":2, "a": 10e-1}|{"a":[2,1]}|{"\u0061":1}`, `|{"a":"1"}|{"a":true}|{"a":[[1]]}|{"ab":1}|{"b":{"a":1}}`},
		{`{"a":9007199254740993}`, `{"a":9007199254740993.0}`, `{"a":9007199254740992}`},
		{`{"a":{"$gt":9007199254740992}}`, `{"a":9007199254740993}|{"a":1e99999999999}`, `{"a":9007199254740992}|{"a":"z"}`},
		{`{"a":0}`, `{"a":-0.0}`, `{"a":false}|{"a":null}|{"a":1e-400}`},
		{`{"a":"é\u0000😀"}`, `{"a":"\u00e9\u0000\ud83d\ude00"}`, `{"a":"é"}`},
		{`{"a":{"$lte":"b"}}`, `{"a":"b"}|{"a":""}|{"a":"Z"}`, `{"a":"b\u0000"}|{"a":1}|{"a":null}|{}`},
		{`{"a":{"$gte":1,"$lt":2}}`, `{"a":1}|{"a":[0,5]}`, `{"a":2}|{"a":[]}`},
		{`{"a":null}`, `|{}|{"a":null}|{"a":[1,null]}`, `{"a":0}|{"a":[]}|{"a":{}}`},
		{`{"a":{"$ne":1}}`, `{}|{"a":2}|{"a":[]}`, `{"a":1}|{"a":[1,2]}`},
		{`{"a":{"$in":[1,"x",[2]]}}`, `{"a":"x"}|{"a":[3,1]}|{"a":[2]}`, `{}|{"a":2}`},
		{`{"a":{"$in":[]}}`, ``, `{}|{"a":[]}`},
		{`{"a":{"$nin":[1,null]}}`, `{"a":2}`, `{}|{"a":1}`},
		{`{"a":{"$exists":true}}`, `{"a":null}|{"a":[]}|{"a":{}}`, `|{"b":1}`},
		{`{"a.b":{"$exists":false}}`, `{"a":1}|{"a":[]}`, `{"a":[{"b":1},{}]}`},
		{`{"a":{"$array":true}}`, `{"a":[]}|{"a":[1]}`, `|{"a":1}|{"a":{"0":1}}|{"a":"[]"}`},
		{`{"a":{"$eq":1,"$array":false}}`, `{"a":1}`, `|{"a":[1]}`},
		{`{"a":{"$not":{"$gt":1}}}`, `{}|{"a":1}|{"a":"x"}`, `{"a":2}|{"a":[0,2]}`},
		{`{"a":[1,2]}`, `{"a":[1, 2.0]}|{"a":[[1,2],3]}`, `{"a":[2,1]}|{"a":[1,2,3]}|{"a":1}`},
		{`{"a":{"x":1,"y":2}}`, `{"a":{"y":2,"x":1}}`, `{"a":{"x":1}}|{"a":{"x":2,"y":1}}`},
		{`{"a.b.c":1}`, `{"a":{"b":{"c":1}}}|{"a.b.c":1}|{"a.b":{"c":1}}|{"a":[{"b.c":[1]}]}|{"a":0,"a.b.c":1}`, `{"a":{"b":1}}`},
		{`{"a.b":null}`, `{"a":1}|{"a":[{"b":1},{}]}`, `{"a":[{"b":1}]}|{"a":[1]}|{"a":{},"a.b":1}`},
		{`{"a.1":"x"}`, `{"a":["w","x"]}|{"a":{"1":"x"}}`, `{"a":["x"]}|{"a":["w","w","x"]}`},
		{`{"a*#@":1}`, `{"a*#@":1}`, `{"ab#@":1}`},
		{`{"a":1}`, `{ "b" : [ "]\\" , {"\"":"}"} ] , "a" : 1 }`, `{"b":"\",\"a\":1"}`},
		{`{"a":1,"$or":[{"b":1},{"c":1}]}`, `{"a":1,"c":1}`, `{"a":1}|{"b":1}`},
		{`{"$not":{"$and":[{"a":1},{"b":1}]}}`, `{"a":1}`, `{"a":1,"b":1}`},
	} {
		f := mustParse(t, c.filter)
		for want, records := range map[bool]string{true: c.pass, false: c.fail} {
			if records == "" {
				continue
			}
			for record := range strings.SplitSeq(records, "|") {
				matched, selected := f.Match([]byte(record)), f.Select(tableOf(record))[0] == 1
				if matched != want || selected != want {
					t.Errorf("%s on %s: Match %v, Select %v, want %v", c.filter, record, matched, selected, want)
				}
			}
		}
	}
}

func TestEmpty(t *testing.T) {
	for text, want := range map[string]bool{
		`{}`: true, `{"$and":[{}]}`: true, `{"$not":{"$or":[{},{}]}}`: true,
		`{"a":{}}`: false, `{"$and":[{},{"a":1}]}`: false,
	} {
		if got := mustParse(t, text).Empty(); got != want {
			t.Errorf("%s: Empty is %v", text, got)
		}
	}
}

func TestParseErrors(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	mustParse(t, nested(maxDepth))
	for _, c := range [][2]string{
		{``, "not JSON"},
		{`{a:1}`, "not JSON"},
		{`{} {}`, `trailing text "{}"`},
		{`null`, "needs an object"},
		{"{\"a\":\"\xff\"}", "UTF-8"},
		{`{"a":1,"\u0061":2}`, `duplicate key "a"`},
		{`{"a":{"$regex":"x"}}`, `field "a": unknown operator "$regex"`},
		{`{"a":{"b":1,"$gt":1}}`, `unknown operator "b"`},
		{`{"$gt":1}`, `unknown operator "$gt" here`},
		{`{"a":{"$gt":null}}`, "$gt needs a number or a string, not null"},
		{`{"a":{"$in":1}}`, "$in needs an array"},
		{`{"a":{"$exists":"no"}}`, "true or false"},
		{`{"a":{"$not":1}}`, "object of operators"},
		{`{"$and":{}}`, "array of filters"},
		{`{"$or":[]}`, "at least one"},
		{`{"$or":[1]}`, "needs an object"},
		{`{"a":1e1000000000}`, "out of range"},
		{nested(maxDepth + 1), "levels deep"},
		{`{"$or":[` + strings.Repeat(`{},`, maxClauses) + `{}]}`, "clauses"},
		{`{}` + strings.Repeat(" ", maxBytes), "larger than"},
	} {
		if _, err := Parse([]byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.60s: got %v, want %q", c[0], err, c[1])
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"a.0":{"$in":[1e3,"x",null,{"b":[]}]}}`, `{"a":[1000,{"b":[]}]}`)
	f.Add(`{"$or":[{"a":{"$not":{"$lt":-0.5}}},{"b.c":{"$exists":true}}]}`, `{"a":-1,"b":[{"c":"\n"}]}`)
	f.Fuzz(func(t *testing.T, text, record string) {
		if filter, err := Parse([]byte(text)); err == nil {
			checkSelect(t, filter, []string{record, text, ""})
		}
	})
}
