package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Fold returns a name without the differences of letter case, spacing and Unicode form.
func Fold(name string) string {
	return strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(name))), " ")
}

// ListNames quotes the first few names, for a message.
func ListNames(names []string) string {
	const most = 12
	quoted := make([]string, min(len(names), most))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%.40q", names[i])
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}

var (
	indexName      = regexp.MustCompile(`^(|unnamed: \d+|__index_level_\d+__)$`)
	identifierName = regexp.MustCompile(`(?i:(^|[ _.-])(id|uuid|guid)$|^id[ _.-]|^(index|idx|row|rowid|row[ _.]?(names?|number)|identifier|#)$)|[a-z0-9](Id|ID)$`)
)

// isIndexName reports whether pandas or R gives a table's index this name.
func isIndexName(name string) bool { return indexName.MatchString(Fold(name)) }

// IsIdentifierName reports whether a name such as "id", "patient_id" or "index",
// or the lack of one, says that a column identifies rows and measures nothing.
func IsIdentifierName(name string) bool { return isIndexName(name) || identifierName.MatchString(name) }

func isVectorName(name string) bool {
	return slices.Contains([]string{"vector", "vectors", "embedding", "embeddings"}, Fold(name))
}

// findName returns the first column with the first of the wanted names to occur, or -1.
func findName(names []string, wanted ...string) int {
	for _, want := range wanted {
		if i := slices.IndexFunc(names, func(name string) bool { return Fold(name) == want }); i >= 0 {
			return i
		}
	}
	return -1
}

// fields says which columns beside the vector fill which part of a record.
type fields struct {
	names                  []string
	id, document, metadata int // or -1
}

func findFields(names []string) fields {
	return fields{names, findName(names, "id", "_id"), findName(names, "document", "text"), findName(names, "metadata")}
}

// set stores a column's value, which has one of the types of decoded JSON.
func (f fields) set(row *Row, column int, value any) error {
	text, isText := value.(string)
	object, isObject := value.(map[string]any)
	if column == f.metadata && isText {
		s := scanner{text}
		if object, _ = s.metadata(); object != nil && s.rest == "" {
			isObject = true
		}
	}
	switch {
	case column == f.id:
		if number, ok := value.(json.Number); ok {
			text = number.String()
		}
		if row.ID = text; text == "" {
			return errors.New("the id is missing, or is not a string or a number")
		}
	case value == nil:
	case column == f.document && isText:
		row.Document = text
	case column == f.metadata && isObject:
		for key, value := range object {
			if err := addMetadata(row, key, value); err != nil {
				return err
			}
		}
	case !isIndexName(f.names[column]):
		return addMetadata(row, f.names[column], value)
	}
	return nil
}

func addMetadata(row *Row, key string, value any) error {
	if _, taken := row.Metadata[key]; taken {
		return fmt.Errorf("the metadata field %.80q is given twice", key)
	}
	if value != nil { // a struct has every field in every row
		row.Set(key, value)
	}
	return nil
}

func inColumn(name string, err error) error { return fmt.Errorf("column %.80q: %w", name, err) }
