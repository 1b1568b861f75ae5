"""Items that are dealt to each person. The true value and the AI's error belong to the item."""

from ...fields import ItemDraw
from ..items import dealt
from . import items


class Trial(items.Trial):
    item = dealt.Trial.item
    truth_noise = ItemDraw("picks the true value", "normal")
    ai_noise = ItemDraw("the AI's error", "normal")
    hardness = ItemDraw("how hard the item is for the AI", "normal")


STAGES = ()
