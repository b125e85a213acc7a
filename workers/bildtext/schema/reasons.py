"""The reasons for which a record goes to review. The codes are part of the public contract."""

from enum import StrEnum


class Reason(StrEnum):
    """A review reason; its value is the code in `Record.reasons`."""

    NO_PIXELS = "no-pixels"
    UNCERTAIN_MATCH = "uncertain-match"
    UNSUPPORTED_LANGUAGE = "unsupported-language"
    MACHINE_CAPTION = "machine-caption"
    NO_DESCRIPTION = "no-description"
    SENSITIVE_STORY = "sensitive-story"
    PROTECTED_NAME = "protected-name"
    NAMESAKE = "namesake"
    PERSON_CONFLICT = "person-conflict"
    DATE_CONFLICT = "date-conflict"
    UNREADABLE_DATE = "unreadable-date"
    FAULTY_TEXT = "faulty-text"
    TOO_LONG = "too-long"
    SOURCE_CHANGED = "source-changed"
    DECIDED_ELSEWHERE = "decided-elsewhere"
    CONFLICTING_DECISIONS = "conflicting-decisions"


ADVICE: dict[str, str] = {
    Reason.NO_PIXELS: "The photo came without a picture, so nothing was checked against it.",
    Reason.UNCERTAIN_MATCH: "The article was found by similarity. Check that the photo belongs to it.",
    Reason.UNSUPPORTED_LANGUAGE: "The photo is in neither German nor English. The agency's caption is kept as it is.",
    Reason.MACHINE_CAPTION: "The caption rests on the model's scene. Check it against the picture.",
    Reason.NO_DESCRIPTION: "Neither the agency nor the model describes the picture.",
    Reason.SENSITIVE_STORY: "The story could cast suspicion on someone in the picture, so no context was added.",
    Reason.PROTECTED_NAME: "The photo gives in full a name that the text shortens. Check that the person may be shown.",
    Reason.NAMESAKE: "The article is about someone with almost the same name as a person in the picture.",
    Reason.PERSON_CONFLICT: "The photo's list of persons and its description disagree.",
    Reason.DATE_CONFLICT: "The description's date is more than a day from the date that the photo was filed with.",
    Reason.UNREADABLE_DATE: "The date taken or an expiry date could not be read. Check it in the agency's item.",
    Reason.FAULTY_TEXT: "The agency's text looks damaged or misspelt.",
    Reason.TOO_LONG: "The caption cannot be cut to the length limit, or is too long to be read.",
    Reason.SOURCE_CHANGED: "The photo or the article has changed since an editor decided. Check the text against them.",
    Reason.DECIDED_ELSEWHERE: "An editor rejected or reworded another caption of this photo. This one may need it too.",
    Reason.CONFLICTING_DECISIONS: "Two editors decided at the same moment. This is the later decision.",
}
"""The explanation of each reason that is shown to editors."""
