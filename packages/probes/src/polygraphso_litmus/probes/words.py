"""Moved."""

from polygraphso_litmus.probes.knowledge.words import name_words as name_words
from polygraphso_litmus.probes.knowledge.words import squeezed as squeezed
from polygraphso_litmus.probes.knowledge.words import vocabulary as vocabulary
from polygraphso_litmus.probes.knowledge.words import without_media as without_media
from polygraphso_litmus.probes.knowledge.words import without_padding as without_padding
