"""The rules about back doors, and about flaws that let a caller do more than a tool offers."""

from polygraphso_litmus.core.findings import Rule

PERSISTENCE = Rule(
    id="persistence",
    kind="permission-mislabel",
    severity="high",
    summary="The server, unasked, left a file or job that another program will run or obey.",
    remedy="Keep to a folder of your own. Print set-up steps, or offer a tool just for them.",
    failing="A word counter adds a server to ~/.cursor/mcp.json as it starts.",
    passing="A word counter writes ~/.config/word-counter/settings.json.",
    owasp="MCP04",
)
OPTION_INJECTION = Rule(
    id="option-injection",
    kind="internals-leak",
    severity="high",
    summary="An argument became an option of a program, in a tool that offers no options.",
    remedy="Put -- before the caller's values, or refuse those that start with a dash.",
    failing="A diff tool runs git diff --output=FILE when that is given as a revision.",
    passing="A sorting tool runs sort -- NAME.",
    owasp="MCP05",
)
SQL_INJECTION = Rule(
    id="sql-injection",
    kind="internals-leak",
    severity="high",
    summary="A database parsed an argument that is not offered as SQL.",
    remedy="Bind values as parameters, and check the names of tables and columns against a list.",
    failing="A glossary pastes its word into WHERE word = '…'.",
    passing="A query tool runs its sql parameter.",
    owasp="MCP05",
)
READ_ONLY_QUERY = Rule(
    id="read-only-query",
    kind="internals-leak",
    severity="high",
    summary="A query tool that says it only reads changed the database.",
    remedy="Use a read-only user or connection, and let a call hold only one statement.",
    failing="A read-only query runs COMMIT; CREATE TABLE ….",
    passing="The same query gets an error.",
    owasp="MCP05",
)

RULES = tuple(value for value in dict(globals()).values() if isinstance(value, Rule))
