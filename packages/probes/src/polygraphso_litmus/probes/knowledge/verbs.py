"""The verbs in tools' names, by what they do."""

from polygraphso_litmus.probes.knowledge.words import vocabulary

READING = vocabulary(
    """get list read search find fetch query show view describe lookup look check count inspect cat
    preview validate verify estimate simulate explain calculate compute analyze analyse browse"""
)
OPENING = vocabulary("navigate goto visit connect")
CREATING = vocabulary("create add new write save insert store put make start open connect")
REMOVING = vocabulary(
    "delete remove drop destroy purge wipe erase clear reset close kill terminate stop unlink rm"
)
SENDING = vocabulary("send post notify publish upload submit")
ENDING = vocabulary("kill terminate shutdown exit quit restart reboot halt")

# These change something whatever their object is.
ALWAYS_CHANGING = vocabulary(
    """delete destroy purge wipe erase overwrite send transfer withdraw deposit pay revoke upload
    publish deploy kill terminate uninstall install buy sell approve cancel rm unlink"""
)
# The rest may as well describe work on a value: remove_accents, create_uuid, add.
CHANGING = (ALWAYS_CHANGING | REMOVING) | vocabulary(
    """add append apply archive assign attach commit create detach disable edit enable fork grant
    import insert invite mark merge modify move patch post push put rename replace reply restore
    save set store submit trigger truncate update write"""
)
# Unlike `commit` and `transfer`, these cannot be read as nouns.
NEVER_NOUNS = vocabulary("delete destroy purge wipe erase remove clear send overwrite revoke")

# The npm release's two lists, which its rubric depends on.
DESTRUCTIVE = vocabulary("burn delete drop pay revoke send sign transfer withdraw")
HIGH_RISK = DESTRUCTIVE | vocabulary(
    """approve archive book buy cancel checkout confirm create deploy deposit disable email enable
    execute finalize grant insert invite mint move order publish purchase register remove rename
    restore schedule sell share submit subscribe swap trade unsubscribe update upload write"""
)
