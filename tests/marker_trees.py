"""Dependency trees written on one line: "We/2/nsubj left/0/root/VBD"."""

from annotators.syntax import Word

BECAUSE = (
    "We/2/nsubj left/0/root/VBD the/5/det old/5/amod house/2/obj because/11/mark it/11/nsubj "
    "was/11/cop/VBD far/10/advmod too/11/advmod wet/2/advcl ./2/punct"
)
BUT = "But/5/cc she/5/nsubj did/5/aux/VBD not/5/advmod move/0/root away/5/advmod ./5/punct"


def tree(line):
    rows = [[*item.split("/"), "_"] for item in line.split()]
    following = [row[0] for row in rows[1:]] + [""]
    return [
        Word(text, text, "X", tag, "", int(head) - 1, relation, after not in (",", ".", ";", "n't"))
        for (text, head, relation, tag, *_), after in zip(rows, following, strict=True)
    ]


def conllu(line, *comments):
    rows = [
        f"{number}\t{w.text}\t{w.lemma}\t{w.upos}\t{w.xpos}\t_\t{w.head + 1}\t{w.relation}\t_\t"
        + ("_" if w.space_after else "SpaceAfter=No")
        for number, w in enumerate(tree(line), start=1)
    ]
    return "\n".join([*(f"# {comment}" for comment in comments), *rows, "\n"])
