"""Search for text that breaks the reader, the writer or the formatter. It needs atheris.

PYTHONPATH=tests python tests/dsl/fuzz.py NEW_FOLDER tests/data/format[12] -max_total_time=300
"""

import random
import sys

import atheris

with atheris.instrument_imports(include=["treegen.dsl"]):
    from support.texts import FORMAT_2, read_or_refuse
    from treegen.dsl.grammar import kind_of, token_spans

TEXTS = [path.read_text("utf-8") for path in FORMAT_2]
NUMBERS = ["0", "-0", "-1", "+1", ".5", "1e308", "-1e308", "5e-324", "inf", "-inf", "16777217"]
NAMES = ["table", "probability", "implies", "for", "with", "min", "float32", "`a b`", "value"]
TERMS = ["-{}", "({})", "{0}-1", "{0} / {0}", "- -{}", "min({0}, {0})", "float32({})", "{0}, {0}"]


def mutate(content, max_size, seed):
    """Changed bytes seldom leave a file valid, so most changes keep to its tokens and lines."""
    chance, text = random.Random(seed), content.decode(errors="surrogateescape")
    spans = list(token_spans(text))
    if not spans or chance.random() < 0.1:
        return atheris.Mutate(content, max_size)
    start, end = chance.choice(spans)
    token, way = text[start:end], chance.random()
    if way < 0.5:
        spares = [*(text[a:b] for a, b in spans), *NUMBERS]
        alike = [each for each in spares if kind_of(each) == kind_of(token)]
        text = text[:start] + chance.choice(alike) + text[end:]
    elif way < 0.7:
        text = text[:start] + chance.choice(TERMS).format(token) + text[end:]
    elif way < 0.8:
        text = text.replace(token, chance.choice(NAMES))
    else:
        lines = text.split("\n")
        spare = chance.choice(chance.choice([text, *TEXTS]).split("\n"))
        at = chance.randrange(len(lines))
        lines[at : at + chance.randint(0, 1)] = [spare] * chance.randint(0, 1)
        text = "\n".join(lines)
    return text.encode(errors="surrogateescape")[:max_size]


atheris.Setup(sys.argv, read_or_refuse, custom_mutator=mutate)
atheris.Fuzz()
