import unicodedata

import pytest

from gateway.common.words import stems


@pytest.mark.parametrize(
    "forms",
    [
        "котёл котел котла Котлом котлы",
        "гарантия Гарантии гарантией",
        "кредит кредита кредитом",
        "палец пальца",
        "колено колену",
        "платёж платежа платежей",
        "insurance insured Insurances",
        f"чайник {unicodedata.normalize('NFD', 'чайник')} ча\u0301йник чай\u00adник",
        "счёт cчёт",  # The second begins with a Latin letter.
        "café cafe ＣＡＦＥ",
        "office o\ufb03ce оffice",
    ],
)
def test_the_forms_of_a_word_have_one_stem(forms):
    assert len(set(stems(forms))) == 1


@pytest.mark.parametrize("pair", ["кот котёл", "дом дым", "сор cop", "май мак"])
def test_other_words_stay_apart(pair):
    assert len(set(stems(pair))) == 2
