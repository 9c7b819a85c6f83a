"""Reads jobs as JSON, and prints the vectors that Hugging Face's libraries give."""

import json
import sys

import torch
from PIL import Image
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, BitImageProcessor


def of_pictures(job):
    processor = BitImageProcessor.from_pretrained(job["Folder"])
    model = AutoModel.from_pretrained(job["Folder"])
    pixels = processor([Image.open(p) for p in job["Pictures"]], return_tensors="pt")
    return model(**pixels).pooler_output


def of_texts(job):
    model = SentenceTransformer(job["Folder"], device="cpu")
    if job["Resave"]:
        model[1] = type(model[1])(384, pooling_mode="cls")
        model.max_seq_length = 100
        model.prompts = {"query": "", "document": job["Prefix"]}
        model.half().save(job["Resave"], create_model_card=False)
        model.float()
    return model.encode([job["Prefix"] + text for text in job["Texts"]])


with torch.inference_mode():
    jobs = json.load(sys.stdin)
    vectors = [(of_texts if j["Texts"] else of_pictures)(j).tolist() for j in jobs]
    json.dump(vectors, sys.stdout)
