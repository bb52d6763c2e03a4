import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlclf.text.corpus import Corpus, TextSettings
from mlclf.text.normalize import fold, spell
from mlclf.text.privacy import hide_details, name_placeholders

PHONES = [
    *(mark.join(["138", "0013", "8000"]) for mark in [*"/—.·_ -－–／", "——", " / ", ""]),
    "138/00138000",
    "138-0013/8000",
    "06.12.34.56.78",
    "06 12 34 56 78",
    "06-12-34-56-78",
    "0472/12.34.56",
    "030/1234567",
    "0755—87654321",
    "010-12345678",
    "8765-4321",
    "555.123.4567",
    "555/123-4567",
    "1-800-555-0199",
    "4155550199",
]


def masked(text):
    return name_placeholders(hide_details(text))


@pytest.mark.parametrize("phone", PHONES)
def test_phone_numbers_are_hidden(phone):
    assert masked(f"收件人，{phone}。") == "收件人，<phone>。"
    assert name_placeholders(spell(Corpus([phone], TextSettings()).codes)) == "<phone> "


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("+33.6.12.34.56.78", "+<phone>"),
        ("+86 138/0013/8000", "+<phone>"),
        ("+12345678", "+<phone>"),
        ("(415) 555.0199", "(<phone>"),
        ("电话：87654321", "电话：<phone>"),
        ("Call me at 5550199.", "Call me at <phone>."),
        ("2019/05/12 13800138000", "2019/05/12 <phone>"),
        ("1.13800138000", "1.<phone>"),
        ("13800138000/13900139000", "<phone>/<phone>"),
        ("138-0013-8000元旦见", "<phone>元旦见"),
        ("6222/0212/3456/7890", "<id>"),
        ("110105.19491231.002X", "<id>"),
        ("张三@example.com", "<email>"),
        ("有问题请联系张三@example.com谢谢", "有问题请联系<email>谢谢"),
        ("我的邮箱是欧阳小明＠例子.中国，谢谢", "我的邮箱是<email>，谢谢"),
        ("有问题请联系zhang.san@example.com。", "有问题请联系<email>。"),
        ("пишите иван@пример.рф", "пишите <email>"),
    ],
)
def test_only_the_detail_is_hidden(text, hidden):
    assert masked(text) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "商品10023456缺货",
        "SKU-10023456, order #7654321",
        "联系客服，订单10023456",
        "20190512",
        "2019/05/12 10:05:30",
        "2019.5.12—2019.6.12",
        "2019-05-12 - 2019-06-12",
        "05/12/2019 10:30",
        "06.12.19 08:15",
        "2019—2020 2021/2022",
        "12999.50-13999.00",
        "1234567.89",
        "1.234.567,89",
        "1,000,000.00 2,000,000.00",
        "199/299/399",
        "599/799/1099元",
        "1000—2000",
        "$1000-2000",
        "3.1415926",
        "0.05 0.10 0.15 0.20 0.25",
        "10.0.19041.1234",
        "3 @ 4.50",
        "回复@小明：好的",
    ],
)
def test_dates_prices_and_product_numbers_stay(text):
    assert masked(text) == text


@given(st.text("0123456789０ -./—()+@a张", max_size=40))
def test_folding_hides_all_that_the_mask_does_and_keeps_positions(text):
    hidden = hide_details(text)
    assert len(hidden) == len(text)
    assert fold([text], hide=True).codes.tolist() == fold([hidden]).codes.tolist()
