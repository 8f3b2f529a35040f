"""A table's measurements are the user's own columns."""

from retinaflow.framework.dictionary import Dictionary, Entry

DICTIONARY = Dictionary([Entry("{input}", "{input}", "", "As the sheet gives it.", "standard")])
