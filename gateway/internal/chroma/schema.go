package chroma

import "github.com/sottodb/sotto"

// schema returns the one that the collection was made with, if any, restating
// its configuration as clients expect. It changes the profile's.
func (p profile) schema(metric sotto.Metric) object {
	schema := merged(p.Schema, nil)
	for i, index := range vectorIndexes(schema) {
		config, hnsw := dig(index, "config"), p.hnsw()
		delete(hnsw, "space")
		index["enabled"], config["space"], config["hnsw"] = i == 1, spaces[metric], hnsw
		if delete(config, "spann"); p.EmbeddingFunction != nil {
			config["embedding_function"] = p.EmbeddingFunction
		}
	}
	return schema
}

// under returns the configuration with what a schema states in its place.
func (c configuration) under(schema object) configuration {
	for _, index := range vectorIndexes(schema) {
		config := dig(index, "config")
		if hnsw, ok := config["hnsw"].(object); ok {
			c.HNSW = merged(c.HNSW, hnsw)
		}
		if space := config["space"]; space != nil {
			c.HNSW = merged(c.HNSW, object{"space": space})
		}
		if function, _ := config["embedding_function"].(object); function["type"] == "known" {
			c.EmbeddingFunction = function
		}
	}
	return c
}

// vectorIndexes returns a schema's default vector index and its records', which prevails.
func vectorIndexes(schema object) []object {
	return []object{
		dig(schema, "defaults", "float_list", "vector_index"),
		dig(schema, "keys", "#embedding", "float_list", "vector_index"),
	}
}

// dig returns the object at a path, and makes those that are missing.
func dig(o object, path ...string) object {
	for _, name := range path {
		if _, ok := o[name].(object); !ok {
			o[name] = object{}
		}
		o = o[name].(object)
	}
	return o
}
