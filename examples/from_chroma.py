import sottodb

with sottodb.connect(store="./store") as client:
    print(sottodb.migrate("./chroma", client))
