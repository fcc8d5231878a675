"""Relation extraction: how a sentence marks its two entities, and what each relation says."""

import re
from collections.abc import Iterable

from tellwhy.data.task.definition import Task

NO_RELATION = "no_relation"

_ENTITY = re.compile(r"(?<!\S)(SUBJ|OBJ)-(\w+)(?: \1-\w+)*(?!\S)")
_ENTITY_TYPE = re.compile(r"(?:(?<=SUBJ)|(?<=OBJ)) \([a-z][a-z ]*\)")
_TREEBANK_TOKENS = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "``": '"',
    "''": '"',
}

# SemEval-2010 Task 8 names a direction: (e1,e2) puts SUBJ first, and (e2,e1) puts OBJ first.
_SEMEVAL = {
    "Cause-Effect": "The {0} causes the {1}.",
    "Component-Whole": "The {0} is a part of the {1}.",
    "Content-Container": "The {0} is inside the {1}.",
    "Entity-Destination": "The {0} is moved into the {1}.",
    "Entity-Origin": "The {0} comes from the {1}.",
    "Instrument-Agency": "The {1} uses the {0}.",
    "Member-Collection": "The {0} is a member of the {1}.",
    "Message-Topic": "The {0} is about the {1}.",
    "Product-Producer": "The {1} makes the {0}.",
}
_TACRED = {
    "org:alternate_names": "SUBJ is also known as OBJ.",
    "org:city_of_headquarters": "SUBJ is based in the city of OBJ.",
    "org:country_of_headquarters": "SUBJ is based in the country of OBJ.",
    "org:dissolved": "SUBJ was dissolved in OBJ.",
    "org:founded": "SUBJ was founded in OBJ.",
    "org:founded_by": "SUBJ was founded by OBJ.",
    "org:member_of": "The organisation SUBJ is a member of OBJ.",
    "org:members": "OBJ is a member of SUBJ.",
    "org:number_of_employees/members": "SUBJ has OBJ employees or members.",
    "org:parents": "SUBJ is a subsidiary of OBJ.",
    "org:political/religious_affiliation": "The politics or religion of SUBJ is OBJ.",
    "org:shareholders": "OBJ holds shares in SUBJ.",
    "org:stateorprovince_of_headquarters": "SUBJ is based in the state or province of OBJ.",
    "org:subsidiaries": "OBJ is a subsidiary of SUBJ.",
    "org:top_members/employees": "OBJ is a leader of SUBJ.",
    "org:website": "The website of SUBJ is OBJ.",
    "per:age": "SUBJ is OBJ years old.",
    "per:alternate_names": "The person SUBJ is also called OBJ.",
    "per:cause_of_death": "SUBJ died of OBJ.",
    "per:charges": "SUBJ was charged with OBJ.",
    "per:children": "OBJ is a child of SUBJ.",
    "per:cities_of_residence": "SUBJ lives in the city of OBJ.",
    "per:city_of_birth": "SUBJ was born in the city of OBJ.",
    "per:city_of_death": "SUBJ died in the city of OBJ.",
    "per:countries_of_residence": "SUBJ lives in the country of OBJ.",
    "per:country_of_birth": "SUBJ was born in the country of OBJ.",
    "per:country_of_death": "SUBJ died in the country of OBJ.",
    "per:date_of_birth": "SUBJ was born on the date OBJ.",
    "per:date_of_death": "SUBJ died on the date OBJ.",
    "per:employee_of": "SUBJ works for OBJ.",
    "per:origin": "The nationality of SUBJ is OBJ.",
    "per:other_family": "SUBJ and OBJ are relatives.",
    "per:parents": "OBJ is a parent of SUBJ.",
    "per:religion": "The religion of SUBJ is OBJ.",
    "per:schools_attended": "SUBJ studied at OBJ.",
    "per:siblings": "SUBJ and OBJ are siblings.",
    "per:spouse": "SUBJ is married to OBJ.",
    "per:stateorprovince_of_birth": "SUBJ was born in the state or province of OBJ.",
    "per:stateorprovince_of_death": "SUBJ died in the state or province of OBJ.",
    "per:stateorprovinces_of_residence": "SUBJ lives in the state or province of OBJ.",
    "per:title": "SUBJ has the title OBJ.",
}


def relation_text(masked: str) -> str:
    """`SUBJ-PERSON SUBJ-PERSON met OBJ-O` becomes `SUBJ (person) met OBJ`."""

    def entity(match: re.Match[str]) -> str:
        role, kind = match.groups()
        return role if kind == "O" else f"{role} ({kind.lower().replace('_', ' ')})"

    return _ENTITY.sub(entity, " ".join(_TREEBANK_TOKENS.get(w, w) for w in masked.split()))


def without_types(text: str) -> str:
    return _ENTITY_TYPE.sub("", text)


def relation_task(names: Iterable[str]) -> Task:
    described = {name: _describe(name) for name in sorted(set(names) - {NO_RELATION})}
    labels = {NO_RELATION: None, **described}
    return Task.model_validate({"labels": labels, "fallback": NO_RELATION, "metric": "micro-f1"})


def _describe(name: str) -> str:
    kind, _, direction = name.partition("(")
    if kind in _SEMEVAL:
        roles = ("OBJ", "SUBJ") if direction.startswith("e2") else ("SUBJ", "OBJ")
        return _SEMEVAL[kind].format(*roles)
    words = " ".join(re.findall(r"[^\W_]+", name.rpartition(":")[2])).lower()
    return _TACRED.get(name, f"The {words} of SUBJ is OBJ.")
