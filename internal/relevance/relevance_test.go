package relevance

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestMeasure(t *testing.T) {
	judged := map[string]float64{"a": 3, "b": 1, "unranked": 2, "zero": 0, "spam": -2}
	ideal := 3 + 2/math.Log2(3) + 0.5
	for _, c := range []struct {
		ranking string
		k       int
		want    Measures
	}{
		{"b spam a zero", 2, Measures{2.5 / ideal, (1 + 2./3) / 3, 1. / 2, 1. / 3, 0.4}},
		{"b b spam b a", 2, Measures{2.5 / ideal, (1 + 2./3) / 3, 1. / 2, 1. / 3, 0.4}},
		{"a unranked b", 6, Measures{1, 1, 0.5, 1, 2. / 3}},
		{"1 2 3 4 5 6 7 8 9 b a", 11, Measures{1 / math.Log2(11) / ideal, (0.1 + 2./11) / 3, 2. / 11, 2. / 3, 2. / 7}},
		{"zero", 10, Measures{}},
		{"", 0, Measures{}},
	} {
		got := Measure(strings.Fields(c.ranking), judged, c.k)
		for _, off := range []float64{
			got.NDCG - c.want.NDCG, got.MAP - c.want.MAP, got.Precision - c.want.Precision, got.Recall - c.want.Recall, got.F1 - c.want.F1,
		} {
			if !(math.Abs(off) < 1e-12) {
				t.Errorf("%q: got %+v, want %+v", c.ranking, got, c.want)
			}
		}
	}
	if got := Measure([]string{"a"}, nil, 1); got != (Measures{}) {
		t.Errorf("without judgments: %+v", got)
	}
}

func TestMeanAndRank(t *testing.T) {
	if got := Mean([]Measures{{1, 2, 3, 4, 5}, {}}); got != (Measures{0.5, 1, 1.5, 2, 2.5}) || Mean(nil) != (Measures{}) {
		t.Errorf("the mean is %+v", got)
	}
	if got := Rank([]string{"z", "y", "x", "w"}, []float32{0, 1, 0, -1}); !slices.Equal(got, []string{"y", "z", "x", "w"}) {
		t.Errorf("the ranking is %v", got)
	}
}

func read(t *testing.T, name, content string) (Judgments, error) {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadJudgments(path)
}

func TestJudgmentsAsPeopleSaveThem(t *testing.T) {
	want := Judgments{"q1": {"007": 2, "d2": 0}, "2": {"d2": 1.5}}
	const trec = "q1 0 007 2\nq1  Q0 d2 0\n\n2 0 d2 1.5"
	for name, content := range map[string]string{
		"beir.tsv":       "query-id\tcorpus-id\tscore\nq1\t007\t2\nq1\td2\t0\n2\td2\t1.5\n",
		"bare.tsv":       "q1\t007\t2\nq1\td2\t0\n2\td2\t1.5\nq1\t007\t2\n",
		"windows.txt":    "\ufeffquery-id\tcorpus-id\tscore\r\nq1\t007 \t2\r\nq1\td2\t0\r\n2\td2\t1.5\r\n\r\n",
		"excel.csv":      "Judgments;;\nScore;Query ID;Doc ID\n2;q1;007\n0;q1;d2\n1,5;2;d2\n",
		"pandas.csv":     ",qid,docno,label\n0,q1,007,2\n1,q1,d2,0\n2,2,d2,1.5\n",
		"qrels":          trec,
		"trec.tsv":       trec,
		"old-mac.qrels":  strings.ReplaceAll(trec, "\n", "\r"),
		"utf-16.txt":     "\xff\xfe" + strings.Join(strings.Split(trec, ""), "\x00") + "\x00",
		"trec-tabs.tsv":  "q1\t0\t007\t2\nq1\t0\td2\t0\n2\t0\td2\t1.5\n",
		"datasets.jsonl": `{"query_id":"q1","doc_id":"007","relevance":2}{"query_id":"q1","doc_id":"d2","relevance":0}{"query_id":2,"doc_id":"d2","relevance":1.5}`,
	} {
		if got, err := read(t, name, content); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestBadJudgmentsAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"a.txt", "", "no judgments"},
		{"a.tsv", "query-id\tcorpus-id\tscore\n", "no judgments"},
		{"a.tsv", "a\tb\tc\n1\t2\t3\n", `first row: the score "c"`},
		{"a.tsv", "1\t2\t3\n1\t3\tyes\n", `line 2: the score "yes"`},
		{"a.tsv", "1\t2\t3\n1\t\t1\n", "line 2: an id is missing"},
		{"a.tsv", "1\t\t3\n1\t2\t1\n1\t3\t1\n1\t4\t1\n", "first row: an id is missing"},
		{"a.txt", "1 2 NaN", "not a number"},
		{"a.txt", "1 2 3\n\n1 2 1", "line 3: document \"2\" has the scores 3 and 1"},
		{"a.txt", "1 2 3\n1 0 2 1", "line 2: the row has 4 cells"},
		{"a.run", "1 Q0 d 1 0.9 run", "a judgment has"},
		{"a.txt", "1 caf\xe9 1", "UTF-8"},
	} {
		if _, err := read(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func FuzzReadJudgments(f *testing.F) {
	f.Add("q 0 d 1\n", false)
	f.Add("query-id\tcorpus-id\tscore\nq\td\t1\n", true)
	f.Fuzz(func(t *testing.T, content string, asTable bool) {
		judgments, _ := read(t, map[bool]string{true: "a.tsv", false: "a"}[asTable], content)
		for _, judged := range judgments {
			var ranking []string
			for id := range judged {
				ranking = append(ranking, id)
			}
			if m := Measure(ranking, judged, 10); !(m.NDCG >= 0 && m.NDCG < 1.000001) {
				t.Errorf("nDCG is %v", m.NDCG)
			}
		}
	})
}
