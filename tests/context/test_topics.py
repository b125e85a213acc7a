import pytest

from bildtext.context.sensitivity import is_sensitive
from bildtext.schema.items import Topic
from context.context_articles import build_story


@pytest.mark.parametrize(
    ("language", "text", "code"),
    [
        ("de", "Der FC Tal gewinnt das Pokalfinale. Der Stürmer traf in der Verlängerung zum Sieg.", 15),
        ("de", "Der Konzern steigert Umsatz und Gewinn. Die Aktie legt an der Börse zu.", 4),
        ("de", "Die Koalition streitet im Parlament über das Wahlrecht. Die Opposition fordert Neuwahlen.", 11),
        ("en", "The striker scored twice as the team won the league match.", 15),
        ("en", "Teachers and students return to classrooms as the school year begins.", 5),
    ],
)
def test_an_article_without_topics_is_classified(language, text, code):
    assert build_story(text, language).analysis.topics[0].qcode == f"medtop:{code:02}000000"


def test_agency_topics_take_precedence_and_can_make_a_story_sensitive():
    court = (Topic("medtop:20000106", "Justiz"),)
    analysis = build_story("Der FC Tal gewinnt das Pokalfinale.", topics=court).analysis
    assert (analysis.topics, analysis.sensitive) == (court, True)


@pytest.mark.parametrize(
    ("language", "text", "sensitive"),
    [
        ("de", "Ein Mann soll einen Kiosk überfallen haben.", True),
        ("de", "Ein Lehrer soll Schüler gefilmt haben.", True),
        ("de", "Immer mehr Kinder erkranken an Diabetes.", True),
        ("de", "Bei einem Busunglück kamen drei Menschen ums Leben.", True),
        ("de", "Der Missbrauchsprozess beginnt im Mai.", True),
        ("en", "A coach was charged with fraud.", True),
        ("en", "Two people were injured in a crash.", True),
        ("de", "Der Gewinn betrug drei Millionen Euro.", False),
        ("de", "Mara Lindqvist spielt im neuen «Tatort» mit.", False),
        ("de", "Ulm verbietet Feuerwerk.", False),
        ("en", "The council approved a new park.", False),
    ],
)
def test_sensitive_wording(language, text, sensitive):
    assert is_sensitive(text, language) is sensitive
    assert build_story("", language, headline=text).analysis.sensitive is sensitive


@pytest.mark.parametrize(
    ("language", "text", "uniformed", "crowd"),
    [
        ("de", "Zwei Polizisten sollen einen Mann misshandelt haben.", True, False),
        ("de", "Die Staatsanwaltschaft ermittelt gegen mehrere Soldaten.", True, False),
        ("de", "Ein Polizist steht in Kiel vor Gericht.", True, False),
        ("de", "Fans sollen einen Zug verwüstet haben.", False, True),
        ("en", "Two officers were charged with assault.", True, False),
        ("en", "Protesters smashed windows downtown.", False, True),
        ("de", "Die Polizei ermittelt gegen einen Mann, der einen Kiosk überfallen haben soll.", False, False),
        ("de", "Nach Angaben der Polizei wurde ein Mann erschossen.", False, False),
        ("de", "Polizisten haben einen Verdächtigen festgenommen.", False, False),
        ("de", "Zwei Polizisten wurden bei einem Einsatz angegriffen.", False, False),
        ("en", "Police said a man was shot.", False, False),
    ],
)
def test_accusations_against_uniformed_staff_and_crowds(language, text, uniformed, crowd):
    analysis = build_story(text, language).analysis
    assert (analysis.accuses_uniformed, analysis.accuses_crowd) == (uniformed, crowd)


"""Topic classification and detection of sensitive stories."""
