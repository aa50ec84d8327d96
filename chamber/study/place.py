"""A subject's place in a study, which must never start again without anyone knowing."""

from pathlib import Path

from chamber.errors import InputError
from chamber.protocol.loader import Study
from chamber.protocol.study_progress import StudyProgress
from chamber.record.archive import Archive, StoredSession, in_time_order, report_on
from chamber.study.history import History, protocol_key


def _looks_like(session: StoredSession, study: Study) -> bool:
    """Whether the session ran this study under another name. Copies of a plain protocol are often
    tried out in simulation, so there they are not taken for the same."""
    header = session.recording().header
    old = [str(stage["name"]).casefold() for stage in header.protocol.get("course", ())]
    if len(old) > 1 and len(study.phases) > 1 and header.parts:
        return old[header.parts[0].standing.phase - 1] in (p.name.casefold() for p in study.phases)
    same_text = header.protocol.get("resolved") == [phase.text for phase in study.phases]
    return same_text and header.origin != "simulated"


def _refuse_if_renamed(archive: Archive, subject: str, study: Study, origin: str) -> None:
    sessions = [s for s in archive.of(subject) if s.facts.origin == origin and s.subject == subject]
    latest = {protocol_key(s.facts.protocol): s for s in in_time_order(sessions) if not s.damage}
    for session in reversed(latest.values()):
        if not session.excluded and _looks_like(session, study):
            old = session.facts.protocol
            command = f"chamber phase {study.name}.yaml --subject FILE --origin {origin}"
            raise InputError(
                f"{study.name}: {subject} has no history under this name, but has one in {old}, "
                f"which looks like the same study ({session.path}).\n"
                f'  To go on from there: {command} --from "{old}"\n'
                f"  To begin afresh:     {command} --to 1"
            )


def _refuse_if_id_changed(archive: Archive, subject: str, study: Study, origin: str) -> None:
    folder = archive.data / subject
    for session in reversed(archive.sessions):
        same = session.facts.origin, protocol_key(session.facts.protocol)
        if same != (origin, protocol_key(study.name)) or session.excluded or session.damage:
            continue
        if session.folder.parent == folder and not session.amended.subject:
            raise InputError(
                f"{study.name}: {subject} has no history, but its folder has a session that ran as "
                f"{session.subject}. If that is the same rat, give it its old id back, or say so "
                f'of each session: chamber amend "{session.path}" --subject {subject} --why "..."'
            )


def progress_of(
    data: Path | Archive, subject: str, study: Study, origin: str, drug: str | None = None
) -> StudyProgress:
    """Return where the subject's next session begins, or raise InputError if that is in doubt."""
    archive = data if isinstance(data, Archive) else Archive(data)
    archive.check_id(subject)
    history = History(archive, subject, study.name, origin)
    if not history.entries:
        _refuse_if_renamed(archive, subject, study, origin)
        _refuse_if_id_changed(archive, subject, study, origin)
    progress = history.progress(study.course, drug)
    report_on([session for session in history.sessions if session.damage and not session.excluded])
    archive.save()
    return progress
