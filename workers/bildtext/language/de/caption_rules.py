"""The German phrases and patterns for the caption rules."""

import re

from bildtext.language.caption_rules import (
    Pattern,
    PersonPatterns,
    Phrases,
    SentencePatterns,
    build_alternation,
    compile_word_pattern,
    get_month_names,
    get_weekday_names,
)

_MONTHS = " ".join(get_month_names("de"))
_WEEKDAYS = " ".join(get_weekday_names("de"))
_ENDING = "(?:in|innen|en|e|n|s)?"

_CIVILIANS = f"""(?<!wehr)mann(?:es)? männern? (?<!wehr)frau(?:en)? person(?:en)? jemand mensch paar(?:es)? familie
    mutter vater eltern dame herr senior{_ENDING} rentner{_ENDING} patient{_ENDING} passant(?:in|en)? bewohner{_ENDING}
    anwohner{_ENDING} nachbar{_ENDING} angeklagte[nr]? verdächtige[nr]? beschuldigte[nr]? (?<![a-z])zeugen? zeugin
    augenzeugen? (?<!kl)opfer angehörige[nr]? kläger{_ENDING} häftlinge? gefangene[nr]? obdachlose[nr]?
    flüchtling(?:en?)? geflüchtete[nr]? migrant{_ENDING} verletzte[nr]? betroffene[nr]? schwangere
    (?<![a-z])kund(?:e|in) gast tourist(?:in)? urlauberin arbeiter{_ENDING} angestellte[nr]? lehrer{_ENDING}
    erzieher{_ENDING} pfleger{_ENDING} pflegekr(?:aft|äfte) arzt ärzt{_ENDING} schwester fahrer{_ENDING}
    verkäufer{_ENDING} student{_ENDING} priester pfarrer{_ENDING} wirt{_ENDING} betreuer{_ENDING} trainer(?:in)?
    spieler(?:in)? jogger{_ENDING} fußgänger{_ENDING} spaziergänger{_ENDING} raucher{_ENDING} handwerker{_ENDING}
    inhaber{_ENDING} besitzer{_ENDING} besucherin teilnehmerin demonstrant(?:in)? (?<!te)fan reisender anwalt anwältin
    täter{_ENDING} jährige[nr]? verurteilte[nr]? festgenommene[nr]? asylbewerber{_ENDING} mitarbeiterin insassen?"""
_UNIFORMED = f"""polizist{_ENDING} beamt(?:e[nr]?|in|innen) (?:einsatz|rettungs|sicherheits|polizei)kräften?
    soldat{_ENDING} (?<!b)retter{_ENDING} (?<!t)richter{_ENDING}
    feuerwehr(?:mann|männer|frau|leuten?)? sanitäter{_ENDING} notarzt notärzt{_ENDING} ermittler{_ENDING}
    kriminaltechniker{_ENDING} spurensicherung zöllner{_ENDING} bedienstete[nr]? wachtmeister{_ENDING}
    (?:mitarbeiter|helfer|taucher){_ENDING}_(?:der|des|vom)_(?:polizei|feuerwehr|spuren\\w+|thw|zolls?|rettungs\\w+)"""
_LIKENESSES = """maske plakat schild transparent banner foto bild bildnis porträt portrait gemälde zeichnung karikatur
    statue büste denkmal figur puppe skulptur graffiti graffito konterfei poster gesicht kopf köpfe shirt trikot
    aufschrift schriftzug name briefmarke cover video double doppelgänger imitator"""
_POSSESSED_NOUNS = """tochter töchter sohn söhne frau mann witwe witwer mutter vater eltern bruder schwester enkel kind
    familie freund partner gefährt anhänger unterstützer gegner fan anwalt anwälte anwältin verteidiger sprecher
    berater nachfolger vorgänger leibwächter opfer haus villa wohnung büro auto wagen grab sarg platz stuhl buch werk"""
_DESCRIPTIVE_VERB_STEMS = """steh sitz lieg häng geh komm schau blick wink lach jubel lächel gestikulier posier reagier
    applaudier protestier demonstrier diskutier präsentier patrouillier kontrollier feier sing tanz spiel dribbel kämpf
    schwimm flieg anker park brenn leucht weh zieh zeig küss umarm begrüß schwenk sperr eröffn läut schüttel
    unterschreib bejubel trink heb überreich unterzeichn besichtig besuch"""
_IRREGULAR_DESCRIPTIVE_VERBS = (
    "hält halten trägt tragen spricht sprechen nimmt nehmen läuft laufen fährt fahren wirft tritt wartet liest"
)
_PROFESSIONS = """schauspieler sänger musiker autor schriftsteller regisseur künstler maler komponist dirigent rapper
    moderator komiker kabarettist entertainer forscher wissenschaftler fotograf designer astronaut"""
_SURFACES = """plakat poster bildschirm monitor leinwand display fernseher transparent banner titelseite cover zettel
    schild trikot"""
_IMAGE_NOUNS = "foto bild porträt portrait gemälde zeichnung projektion videowand videowürfel"
_IN_BACKGROUND = r"(?:im Hintergrund|dahinter|hinter \w+|an der Wand|in (?:der|seiner|ihrer) Hand)"
_NON_PERSON_NOUNS = """schiff fregatte tanker frachter fähre yacht jacht boot sturm orkan tief hurrikan taifun hund
    hündin kater katze bär bärin panda hengst stute wal elefant gorilla roboter maskottchen schule flughafen museum
    firma marke erei hotel gasthof café kita praxis autohaus spedition label band film typs?"""
_ABSTRACT_NOUNS = """Schlaglicht Überblick Rückblick Ausblick Fazit Bilanz Analyse Chronik Tipps? Ratgeber Fragen?
    Antworten Gründe Fakten Neuigkeiten Neuerungen Wichtigste Alles Mehr_(?:dazu|zum?)"""
_TYPO_PATTERNS = (
    r"\b(?!d(?:er|ie|as)\b|essen)([a-zäöü]{2,}) \1\b",
    r"\b(?:am|im|zum|zur|vom|beim) (?:auf|in|an|bei|mit|am|im) d",
    r"\b(?:für|mit|bei|von) d(?:ie|er|em) (?:in|auf|an) d(?:ie|er|em) \w+\.$",
    r"\b(?:am|im|bei|vom|zum) (?:spricht|[a-z]+iert)\b",
    r"[a-zäöüß]{6}\. [a-zäöü]{2,} ",
    r"\b(?:de[mnrs]|zu[mr]|[aiv]o?m|[a-zäöü]+t) \d\d?\.$",
    r"\b[A-ZÄÖÜ]\w+ (?:d(?:ie|as) (?:vor|auf|in|an) \w+ \w+ \w+n\.|in de[mr] (?:er|sie|sich) )|\bin unter\b",
    r"\b[a-z]*gege(?:st|sp|m|r|l|f|z)",
    r"(?<!Partei)(?<=[a-zäöüß\"»“]) (?:Der|Die|Das|Eine?|Für|Mit|Auf|Beim?) (?!Link|Grün|Partei|Welt|Zeit|[\w-]+[,.])",
    r"\b(?:mit|von|zu|bei|aus|seit) (?:die|das|ein|eine|einen) [A-ZÄÖÜ]",
    r"\b(?:für|durch|gegen|ohne) (?:dem|einem|einer) |\bnahe (?:des|eines) ",
    r"\b[A-ZÄÖÜ]\w+ (?:in|auf|an|mit|bei) (?:dem|der|denen) (?:eine?|d(?:er|ie|as)|man|es) ",
    r"^Blick auf d(?:as|ie|en) [^,]+, dem |^Kombo \w+ - ",
    r"^(?:Während|Bei|Beim) de[rs] (?:\S+ )?\w+ de[rs](?: [A-Z\d]\S+)+$",
    r"(?:konferenz|ung|treffen)teil\.$|\bCafes?\b|\b(?:Us|Eu|Un)-[A-Z]",
    r"\b(?:k[aö]nn|soll|m[uü]ss)(?:en)? (?:(?!werden|sein|haben|und)[^,])* ge\w+(?:t|ssen|ben)(?<!geben)\.$",
    r", \(_+\) [A-ZÄÖÜ]|\bdem (?:i[mn]|a[mn]) \w+ [a-zäöü]+(?:lich|end|t)e [A-ZÄÖÜ]",
    r"\bin (?:Bundestag|Landtag|Bundesrat|Rathaus|Stadion|Hafen)\b(?![-,]| und)",
    r"([a-zäöü])\2\2(?:en|er|e)\b",
    r"\b[A-ZÄÖÜ]\w+ einer Szene\b|\b(?:für|bei|auf|nach|vor|an) [A-Z]\w+(?:tagswahl|konferenz|sitzung)(?![\w-])",
    r" (?:bei|beim|von|vom|im|am|des|einer|einem), (?:spricht|steht|sitzt|kommt|nimmt)\b",
    r", dass (?:ihn|sie|de[nr]|die|eine?n?) [^,]{0,60} zeigt\b",
)


def _compile_compound_pattern(word_list: str) -> Pattern:
    """Compile a pattern that matches a capitalised German noun that is, or ends in, an entry of `word_list`."""
    return re.compile(rf"(?<![\w-])(?=[A-ZÄÖÜ\d])[\w-]{{0,40}}?(?i:{build_alternation(word_list)})(?![\w-])")


PHRASES = Phrases(
    conjunction=" und ",
    pictured="Im Bild: ",
    also_pictured="Im Bild außerdem: ",
    credit="Foto: ",
    archive="Archivbild",
    archive_of_year="Archivbild von ",
    illustration="Symbolbild",
    at_game="beim Spiel ",
    versus=" gegen ",
    against="gegen ",
    taken=", aufgenommen ",
    taken_sentence="Die Aufnahme entstand ",
    seen="ist zu sehen",
    location="Aufnahmeort: ",
    date="{day:02}.{month:02}.{year}",
)
PERSON_PATTERNS = PersonPatterns(
    civilian=_compile_compound_pattern(_CIVILIANS),
    child=_compile_compound_pattern(
        f"""kind(?:es|ern?)? mädchens? jungen? bub babys? säuglinge? neugeborene[ns]? schüler{_ENDING}
            jugendliche[nr]? teenager{_ENDING} minderjährige[nr]? \\dklässler{_ENDING} tklässler{_ENDING}"""
    ),
    uniformed=_compile_compound_pattern(_UNIFORMED),
    crowd=_compile_compound_pattern(
        """menschen leuten? menge demonstranten demonstrierende fans zuschauern? besuchern? teilnehmern?
            teilnehmende publikum passanten touristen reisende gäste anhängern? aktivisten gläubige trauernde"""
    ),
    escorted=re.compile(
        r"\b(?:begleite|führ|bring|eskortier|kontrollier|nehm|nimm|trag|träg)(?:e?n|t) (?:eine?n?|den|die|zwei) "
    ),
    collective_noun=_compile_compound_pattern("menge publikum"),
    individual_determiner=compile_word_pattern("eine? einem einen zwei drei vier"),
    office=re.compile(
        r"(?i:minister|kanzler|staatssekretär|abgeordnet|bürgermeister|senator|fraktions|partei|könig|papst|richter"
        r"|staatsanw[aä]lt|polizei)|(?:Bundes|Staats|US-)[Pp]räsident|Präsident(?:in)? (?:von|der (?:USA|Ukraine))"
        r"|\b(?:CDU|CSU|SPD|FDP|AfD|BSW|Grünen?|Linken?)\b"
    ),
    institution=_compile_compound_pattern(
        """schule gymnasiums? internats? kita kindergartens? kindertagesstätte klinik klinikums? krankenhaus(?:es)?
            praxis apotheke (?:pflege|alten|kinder|senioren|wohn)heims? kirche moschee synagoge klosters? hotels?
            restaurants? gaststätte kneipe (?<![a-z])bar clubs? diskothek filiale firma supermarkts? kiosks? unterkunft
            vereins? bäckerei metzgerei brauerei gasthofs? cafés? kanzlei spedition"""
    ),
    public_body=re.compile(
        r"polizei|gericht|justiz|staatsanwalt|feuerwehr|bundes|landes|landtag|ministeri|regierung|parlament|amt\b"
        r"|zoll|rettung|armee|marine|kommission|\b(?:EU|UN|Nato|THW|DRK|LKA|BKA|SEK|JVA|FBI)\b",
        re.IGNORECASE,
    ),
    likeness=re.compile(
        rf"(?i:{build_alternation(_LIKENESSES)})(?:e|en|er|ern|n|s)?,?\s"
        r"(?:(?:von|vom|des|der|mit|für|gegen|die|das|zeig(?:t|en)|auf de[mnr]\w*)\s|(?=[A-ZÄÖÜ]))"
        r"|\b(?:verkleidet|maskiert|kostümiert) als\s"
    ),
    depicted=re.compile(
        rf"\b(?:[Aa]uf|[Vv]on|[Üü]ber) (?:ein|d)\w+ (?:\w+ )?[\w-]*(?i:{build_alternation(_SURFACES)})"
        r"|\bzugeschaltet\b"
        rf"|\b[Aa]uf (?:eine[mr] (?!undatiert)(?:\w+ )?(?!Archiv)[\w-]*(?i:{build_alternation(_IMAGE_NOUNS)})"
        rf"|d\w+ (?:\w+ )?[\w-]*(?i:{build_alternation(_IMAGE_NOUNS)}) {_IN_BACKGROUND})\b"
        rf"|(?i:{build_alternation(_IMAGE_NOUNS)}|{build_alternation(_SURFACES)})(?:e|er|en|s)? "
        rf"{_IN_BACKGROUND}[^,]{{0,40}} zeig(?:t|en)\b"
        rf"|\b(?i:{_IN_BACKGROUND}) (?:\w+ )?zeig(?:t|en) (?:ein|d)\w* (?:\w+ )?[\w-]*"
        rf"(?i:{build_alternation(_IMAGE_NOUNS)})\b"
        r"|\bper Video"
    ),
    clause_boundary=re.compile(r", (?:während|als|dahinter|hinter ih\w+|im Hintergrund(?= (?:ist|sind|zeig)))\b|; "),
    absent=re.compile(
        r"(?:\s\([^()]{0,40}\))?,?\s\(?(?:[^(),]{0,20},\s)?"
        r"(?:(?:ist\s)?nicht (?:im Bild|abgebildet|zu sehen)|fehlt\b"
        r"|als \w*(?i:figur|puppe|karikatur|statue|hologramm))"
    ),
    owner=re.compile(
        rf"(?i:{build_alternation(_POSSESSED_NOUNS)}){_ENDING}\s(?:von|vom|des|der)\s(?:(?!und\b)[\w.'’/-]+\s){{0,5}}$"
    ),
    non_person=re.compile(
        rf"(?:\b(?:[Dd](?:er|ie|as|e[mn])|[Ee]in\w{{0,2}}|als|namens|Sankt|St\.)|(?i:{build_alternation(_NON_PERSON_NOUNS)}))\s$"
    ),
    shows=re.compile(
        r"^(?:D(?:as|ie|ieses?)\s[^,:]{0,80})?\b(?i:(?:archiv|luft|stand|presse)?(?:foto|bild|aufnahme)|kombo"
        r"|handout)\b(?! (?:an|auf|in|im) )[^,:]{0,60}\bzeigt\s(?:de[nr]\s|die\s)?"
        r"|^(?:Im Bild|Zu sehen (?:ist|sind)):?\s"
    ),
    row_separator=re.compile(r"(?:,|\b(?:und|sowie|neben|mit))\s"),
    female=_compile_compound_pattern("frau dame \\w+erin"),
    male=_compile_compound_pattern("mann herr"),
    pronoun=compile_word_pattern(r"er sie ihm ihn sein\w{0,2} ihr\w{0,2} dessen deren"),
    profession=_compile_compound_pattern(f"{build_alternation(_PROFESSIONS)}(?:in)?"),
)
SENTENCE_PATTERNS = SentencePatterns(
    visual=re.compile(
        r"[Ss]zene\b|\b(?:saß|stand|lag)(?:en)?\b|\bzu sehen\b|\baufgenommen\b|\bfotografiert\b"
        r"|\b(?:Foto|Bild|Aufnahme|Blick)\b|\bPlatz genommen\b"
        r"|\b(?:versammelt|aufgestellt|eingetroffen|angekommen|gekommen|geparkt|aufgebaut|abgesperrt)\b"
    ),
    descriptive_verb=re.compile(
        rf"{build_alternation(_DESCRIPTIVE_VERB_STEMS)}(?:e?t|e?n)|{build_alternation(_IRREGULAR_DESCRIPTIVE_VERBS)}"
    ),
    reporting_verb=compile_word_pattern(
        r"""k[aö]nn\w* soll\w* will woll\w* m[uü]ss\w* darf d[uü]rf\w* möchte\w* sei seien wäre\w* gilt gelten wohnt
            lebt stirbt droht drohen plant planen fordert kritisiert warnt rechnet erwartet wechselt verlängert
            kandidiert bleibt lohnt kostet kosten braucht brauchen sinkt sinken hofft wirft(?=\s.*\svor\b)
            gibt(?=\ses\b)"""
    ),
    posture_verb=compile_word_pattern("steht sitzt liegt geht"),
    empty_verb=re.compile(r" (?:steht|sitzt|liegt|geht|(?:ist|sind) zu sehen)\.$"),
    news=re.compile(
        r"\b(?:man|künftig|laut|zufolge|Prozent|Millionen|Milliarden|[Ii]mmer (?:mehr|weniger|wieder|\w+er)|Studie"
        r"|im (?:vergangenen|kommenden|nächsten) Jahr|oft|häufig|meist|in der Regel)\b|^(?:Wer|Was|Wenn|Ob)\s"
        r"|(?<!, )\b[Nn]ach (?:\w+ )?Angaben\b|\b(?:angeblich|offenbar|Berichten)\b"
        r"|\btritt (?:\w+ ){0,3}zurück\b|\bvor dem Aus\b|\b(?:in der Kritik|unter Druck|unter Verdacht|ist tot)\b"
        rf"|^(?:(?:Eine?|D(?:er|ie|as)) )?(?:\w+e[nrs]? )?{build_alternation(_ABSTRACT_NOUNS)}(?![\w-])"
        r"|^(?:Die |Der |Das )?\w*(?i:preise|mieten|zahl|kosten|schulden|inflation|zinsen|steuern|nachfrage)\b"
    ),
    opinion=re.compile(
        r"^(?!.*\b(?:laut|zufolge|Angaben|Ansicht|sag|forder|mein|warn|find|erklär|beton|heißt|so |verantworten))"
        r".*\b(?:sollten?|muss|müssen|darf nicht|dürfen nicht)\b",
        re.IGNORECASE,
    ),
    continuation=re.compile(
        r"(?:Neben|Hinter|Vor) (?:ihm|ihr|ihnen)\b|(?:Daneben|Dahinter|Davor|Darauf|Links|Rechts)\b"
        r"|Auf dem (?:Foto|Bild|Plakat|Schild|Banner|Transparent)\b|Das (?:Foto|Bild) (?:zeigt|entstand|wurde)\b"
        r"|(?:Undatierte )?(?:Film)?[Ss]zene aus\b"
    ),
    attribution=re.compile(r"(?:Das|Dies|So)\s(?:teilt|erfuhr|sagt|berichtet|geht|ergab|meldet|hieß|heißt|gab)"),
    game=re.compile(
        r"\b(?:(?:de[ms]|der|das|im|beim|zum)\s(?:Spiels?|Partie|Match(?:es)?|Begegnung|[\w-]+spiels?))\b"
        r"(?!\s(?:gegen|zwischen|des|der|um|von|[A-ZÄÖÜ]))"
    ),
    off_pitch=re.compile(r"Pressekonferenz|[Tt]raining\b|Auslosung|Ankunft"),
    time_phrase=re.compile(
        r"\s(?:nach|vor)\s(?:de[mr]|seine[mr]|ihre[mr])\s(?:Sieg|Niederlage|Tor|Treffer|\w+pfiff)"
        r"(?=\.|\s(?!zu[mr]|gegen|von|de[rs]|über)[a-z])"
    ),
    occasion=re.compile(
        r"\b(?:bei|beim|während|nach|in Aktion)(?:\s[\w-]+){0,3}$|(?:Außen|Innen|Luft)(?:aufnahme|ansicht)\b"
        r"|^(?!.*\b(?:gegen|für|über)\s).*\b(?:an|am|auf|vor|in|im) (?:de[mr]|eine[mr]) [\w-]+$"
    ),
    locative_preposition=re.compile(
        r"\b(?:in|bei|nahe|vor|auf|unweit|(?:lich|Nähe|Küste) von|i[mn] \w+ischen)\s$", re.IGNORECASE
    ),
    clause=re.compile(
        r",\s(?:(?:(?:an|auf|aus|bei|in|mit|von|vor|zu)\s)?(?:der|die|das|dem|den|denen|dessen|deren)"
        r"|während|nachdem|bevor|wo|um|darunter)\s"
    ),
    adjunct=re.compile(r"\s(?:während|anlässlich|im Rahmen|am Rande|im Anschluss an|vor Beginn|zum Thema)\s"),
    day=re.compile(
        rf"(?<![\d.])(?P<day>\d{{1,2}})\.\s?(?P<month>\d{{1,2}}(?=\.)|{build_alternation(_MONTHS)})"
        r"\.?\s?(?P<year>(?:18|19|20)\d\d)\b"
    ),
    other_day=re.compile(
        r"(?:\b(?:bis|ab|seit|für|zum|den)(?:\s(?:zum|dem|den))?|(?<![Bb]ild )(?<![Ff]oto )(?<!ahme )\bvom"
        r"|(?:[Ww]ahl|[Ww]ahlen|Datum|geboren|gestorben)(?:\sam)?)\s$"
    ),
    year=re.compile(
        rf"\b(?:aufgenommen|[Ii]m (?:Jahre?|Frühjahr|Sommer|Herbst|Winter|{build_alternation(_MONTHS)})"
        rf"|(?:[Bb]ild|[Ff]oto|Aufnahme) (?:aus|von|vom {build_alternation(_MONTHS)}|aus dem Jahr))"
        r"\s(?P<year>(?:18|19|20)\d\d)\b"
    ),
    typo=re.compile("|".join(_TYPO_PATTERNS)),
    weekday=re.compile(
        rf"\b[Aa]m (?P<weekday>{build_alternation(_WEEKDAYS)})(?:morgen|vormittag|mittag|nachmittag|abend)?\b"
    ),
)
EVENT_PREPOSITIONS = {
    **dict.fromkeys(
        ("verleihung", "eröffnung", "sitzung", "versammlung", "konferenz", "premiere", "gala", "feier", "tagung"),
        "bei der ",
    ),
    **dict.fromkeys(("parteitag", "gipfel", "kongress", "festival", "empfang", "festakt"), "beim "),
}
