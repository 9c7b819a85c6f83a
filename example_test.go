package sotto_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sottodb/sotto"
)

// must keeps the examples short.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	folder := must(os.MkdirTemp("", "sotto"))
	defer os.RemoveAll(folder)

	// A real program saves its key, and leaves StateDir at its default.
	key := must(sotto.NewKey())
	db := must(sotto.Open(filepath.Join(folder, "store"), key, &sotto.Options{StateDir: folder}))
	defer db.Close()

	notes := db.Collection("notes")
	must(notes.Add(ctx,
		sotto.Record{ID: "a", Vector: []float32{1, 0, 0}, Metadata: map[string]any{"year": 2019}, Document: "fever"},
		sotto.Record{ID: "b", Vector: []float32{1, 1, 0}, Metadata: map[string]any{"year": 2024}, Document: "fever and cough"},
		sotto.Record{ID: "c", Vector: []float32{0, 0, 1}, Metadata: map[string]any{"year": 2025}, Document: "sprain"},
	))

	for _, hit := range must(notes.Search(ctx, sotto.Query{
		Vector:    []float32{1, 0.1, 0},
		K:         2,
		Where:     sotto.Filter{"year": sotto.Filter{"$gte": 2020}},
		Documents: true,
	})) {
		fmt.Printf("%s %.2f %s\n", hit.ID, hit.Score, hit.Document)
	}
	// Output:
	// b 0.77 fever and cough
	// c 0.00 sprain
}

func ExampleCollection_AddFrom() {
	ctx := context.Background()
	folder := must(os.MkdirTemp("", "sotto"))
	defer os.RemoveAll(folder)
	db := must(sotto.Open(filepath.Join(folder, "store"), must(sotto.NewKey()), &sotto.Options{StateDir: folder}))
	defer db.Close()

	// A stream may be larger than memory. Records without ids are numbered.
	grid := func(yield func(sotto.Record, error) bool) {
		for i := range 100 * 100 {
			if !yield(sotto.Record{Vector: []float32{float32(i / 100), float32(i % 100)}}, nil) {
				return
			}
		}
	}
	points := db.Collection("points")
	added := must(points.AddFrom(ctx, sotto.Settings{Metric: sotto.L2}, grid))

	nearest := must(points.Search(ctx, sotto.Query{Vector: []float32{12.3, 34.4}, K: 1}))[0]
	fmt.Printf("of %d points, %s is %.1f away\n", added.Count, nearest.ID, nearest.Score)
	// Output: of 10000 points, 1234 is 0.5 away
}

func ExampleCollection_Share() {
	ctx := context.Background()
	folder := must(os.MkdirTemp("", "sotto"))
	defer os.RemoveAll(folder)
	store := filepath.Join(folder, "store")
	ownerKey, colleagueKey := must(sotto.NewKey()), must(sotto.NewKey())

	owner := must(sotto.Open(store, ownerKey, &sotto.Options{StateDir: filepath.Join(folder, "owner")}))
	defer owner.Close()
	must(owner.Collection("cases").Add(ctx, sotto.Record{ID: "17", Vector: []float32{1, 2}, Document: "dismissed"}))
	if err := owner.Collection("cases").Share(ctx, colleagueKey.Recipient()); err != nil {
		fmt.Println(err)
	}

	// The owner's fingerprint must reach the colleague by another way than the store.
	colleague := must(sotto.Open(store, colleagueKey, &sotto.Options{
		Owners: []string{ownerKey.Fingerprint()}, StateDir: filepath.Join(folder, "colleague"),
	}))
	defer colleague.Close()
	fmt.Println(must(colleague.Collection("cases").Get(ctx, "17"))[0].Document)
	// Output: dismissed
}
