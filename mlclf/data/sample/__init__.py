"""A small sample that needs no download: Chinese customer messages to an online shop.

The messages are made up: a language model wrote them, and they are model-labelled. Each has one
to three of ten labels, and no test message repeats a training message. The sample shows that the
pipeline works; scores on it say nothing about quality on real data.
"""

from pathlib import Path

TRAIN = Path(__file__).with_name("train.jsonl")
TEST = Path(__file__).with_name("test.jsonl")

# In neither file, and unlabelled: for showing what a trained model answers.
NEW_TEXTS = (
    "下单五天了还没发货，问客服也不理人",
    "这条裙子小了一码，能换成L吗",
    "榨汁机用了两回就坏了，我要退款",
    "买三件有优惠吗？公司报销，需要开发票",
    "快递很快，东西也好用，非常满意",
)
