"""Translating labels. The labels here are model-labelled, and were written without reading the data files."""

import unicodedata

import pytest
from hypothesis import example, given, seed
from hypothesis import strategies as st

from har_to_tools.words.glossary import meanings, part_of_speech, translate

WRITE_LABELS = {
    "delete": "Löschen, Supprimer, Eliminar, Excluir, Elimina, Verwijderen, Usuń, Smazat, Törlés, Poista, Sil, Hapus, Xóa, Удалить, Видалити, Διαγραφή, حذف, מחק, ลบ, 削除, 删除, 刪除, 삭제",
    "approve": "Genehmigen, Approuver, Aprobar, Goedkeuren, Zatwierdź, Onayla, Одобрить, 承認, 批准, 승인",
    "cancel": "Abbrechen, Annuler, Cancelar, Annulla, Anuluj, Avbryt, Отмена, Ακύρωση, إلغاء, ביטול, ยกเลิก, キャンセル, 取消, 취소",
    "save": "Speichern, Enregistrer, Guardar, Opslaan, Zapisz, Kaydet, Сохранить, حفظ, सहेजें, บันทึก, 保存, 저장",
    "logout": "Abmelden, Déconnexion, Cerrar sesión, Uitloggen, Wyloguj, Logga ut, Đăng xuất, Выйти, تسجيل الخروج, ออกจากระบบ, ログアウト, 退出登录, 로그아웃",
}
READ_LABELS = {
    "view": "Ansehen, Voir, Ver, Visualizza, Bekijken, Lihat, Просмотр, عرض, 表示, 查看, 보기",
    "details": "Détails, Detalles, Dettagli, Szczegóły, Подробности, Λεπτομέρειες, التفاصيل, 詳細, 详情",
    "next": "Nächste, Suivant, Siguiente, Volgende, Następna, Sonraki, Далее, التالي, הבא, ถัดไป, 다음",
    "search": "Suchen, Rechercher, Buscar, Zoeken, Szukaj, Tìm kiếm, Поиск, Αναζήτηση, بحث, חיפוש, ค้นหา, 検索, 搜索, 검색",
}


def cases(table):
    return [(label, term) for term, labels in table.items() for label in labels.split(", ")]


def terms_of(text):
    return frozenset().union(*translate(text))


@pytest.mark.parametrize(("label", "term"), cases(WRITE_LABELS))
def test_a_write_label_means_its_verb_and_no_read_word(label, term):
    assert term in terms_of(label)
    assert terms_of(label).isdisjoint(READ_LABELS)


@pytest.mark.parametrize(("label", "term"), cases(READ_LABELS))
def test_a_read_label_means_its_word_and_no_write_verb(label, term):
    assert term in meanings(label)
    assert meanings(label).isdisjoint(WRITE_LABELS)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("LÖSCHEN", "löschen"),
        (unicodedata.normalize("NFD", "Löschen"), "löschen"),
        ("Lö\xadschen", "löschen"),
        ("  » Löschen… (3)", "löschen"),
        ("SCHLIESSEN", "schließen"),
        ("İPTAL", "iptal"),
        ("KALDIR", "kaldır"),
        ("ΔΙΑΓΡΑΦΗ", "διαγραφή"),
        ("УДАЛИТЬ", "удалить"),
        ("Şterge", "șterge"),
        ("حَذْف", "حذف"),
        ("ｷｬﾝｾﾙ", "キャンセル"),
        (unicodedata.normalize("NFD", "삭제"), "삭제"),
    ],
)
def test_case_accents_and_punctuation_do_not_change_the_meaning(written, plain):
    assert meanings(written) == meanings(plain) != frozenset()
    assert translate(written) == [meanings(plain)]


@pytest.mark.parametrize(
    ("word", "term"),
    cases(
        {
            "delete": "loeschen, loschen, usun, udalit, shanchu, sakje, sakujo, sakuzyo, sakujyo",
            "approve": "shounin, shonin, syounin",
            "logout": "deconnexion, dangxuat",
            "search": "poisk, sousuo, kensaku",
            "run": "jikkou",
        }
    ),
)
def test_the_ascii_spellings_of_urls_are_known(word, term):
    assert term in meanings(word)


@pytest.mark.parametrize(
    ("label", "terms"),
    [
        ("Benutzer löschen", ["user", "delete"]),
        ("Удалить файл", ["delete", "file"]),
        ("删除用户", ["delete", "user"]),
        ("ユーザーを削除する", ["user", "delete"]),
        ("파일을 삭제하기", ["file", "delete"]),
        ("ลบไฟล์", ["delete", "file"]),
    ],
)
def test_a_label_is_split_into_its_words_with_or_without_spaces(label, terms):
    translations = translate(label)
    assert len(translations) == len(terms)
    assert all(term in word_terms for term, word_terms in zip(terms, translations, strict=True))


def test_an_unknown_word_keeps_its_position():
    assert translate("Suchen xqzzy löschen") == [meanings("suchen"), frozenset(), meanings("löschen")]
    assert meanings("Suchen xqzzy") == frozenset()


def test_a_read_word_is_not_found_inside_a_katakana_word():
    assert "list" in terms_of("リスト")
    assert "list" not in terms_of("リストア")


@pytest.mark.parametrize("text", ["", " ", "42", "→ …", "🗑️"])
def test_text_without_letters_has_no_translations(text):
    assert translate(text) == []
    assert meanings(text) == frozenset()


def test_a_verb_is_found_at_the_end_of_a_long_text():
    translations = translate("xqzzy " * 1000 + "löschen")
    assert translations == [frozenset()] * 1000 + [meanings("löschen")]


def test_changing_a_result_does_not_change_the_next():
    translate("löschen").clear()
    assert translate("löschen") == [meanings("löschen")]


@pytest.mark.parametrize(
    ("word", "kinds"),
    [
        ("delete", {"verb"}),
        ("approve", {"verb"}),
        ("cancel", {"verb", "mostly verb"}),
        ("invoice", {"noun", "mostly noun"}),
        ("customer", {"noun"}),
        ("the", {"other"}),
        ("löschen", {""}),
        ("", {""}),
    ],
)
def test_english_words_have_a_part_of_speech(word, kinds):
    assert part_of_speech(word) in kinds


# Random characters alone would hardly ever match an entry.
FRAGMENTS = st.one_of(
    st.text(st.characters(exclude_categories=())),
    st.sampled_from([label for label, _ in cases(WRITE_LABELS | READ_LABELS)] + list(" をーเ\u17d2\u0301\u200d")),
)


@seed(1)
@given(st.lists(FRAGMENTS).map("".join))
@example("\ud800")
@example("a" + "\u0301\u0316" * 2000)
@example("リスト" * 200)
def test_any_text_gives_english_terms_or_nothing(text):
    translations = translate(text)
    for terms in (meanings(text), *translations):
        assert isinstance(terms, frozenset)
        assert all(term.isascii() and term.isalpha() and term.islower() for term in terms)
    assert part_of_speech(text) in {"verb", "mostly verb", "mostly noun", "noun", "other", ""}
