"""MySQL's SQL, as it is read under the `sql_mode` that every connection sets."""

from ..base.dialect import LETTER, NAMED_PARAMETER, SPACE, WORD, Dialect, words
from . import functions
from .types import CONVERSIONS, parse_type
from .vetting import vet

_UNITS = "microsecond second minute hour day week month quarter year"

DIALECT = Dialect(
    name="mysql",
    sqlglot="mysql",
    tokens={
        "space": SPACE,
        "comment": r"(?:#|--(?=[ \t\n\r\f]|\Z))[^\n\0]*|/\*(?!M?!).*?\*/",
        "string": r"""[bBxXnN]?'(?:[^'\\]|\\[^']|'')*+'|"(?:[^"\\]|\\[^"]|"")*+\"""",
        "quoted": r"`(?:[^`]|``)++`",
        "parameter": NAMED_PARAMETER,
        "unknown": r"--|/\*|\|\|",
        "number": rf"(?>0x[0-9a-fA-F]+|0b[01]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?![{LETTER}0-9$])",
        "word": WORD,
        "sign": r"<=>|->>|->|<<|>>|<=|>=|<>|!=|&&|[-+*/<>=~!%&|^(),;.]",
    },
    unreadable={
        r"/\*M?!": "A comment that MySQL executes is not allowed; write its text as SQL",
        r"\|\|": "What || means depends on the server's sql_mode; write OR, or concat()",
        r"--": "A comment needs a space after --, and two minus signs need one between them",
        r"@|:=": "A variable would outlive the call, so none is allowed",
        r"""['"].*\\['"]""": "A quote is left open, or has a backslash before it; write a quote in a text twice",
    },
    keywords=words("""
        accessible add all alter analyze and as asc asensitive before between bigint binary blob both by call cascade
        case change char character check collate column condition constraint continue convert create cross cube
        cume_dist current_date current_role current_time current_timestamp current_user cursor database databases
        day_hour day_microsecond day_minute day_second dec decimal declare default delayed delete delete_domain_id
        dense_rank desc describe deterministic distinct distinctrow div do_domain_ids double drop dual each else elseif
        empty enclosed escaped except exists exit explain external false fetch first_value float float4 float8 for
        force foreign from full fulltext function general generated get grant group grouping groups having
        high_priority hour_microsecond hour_minute hour_second if ignore ignore_domain_ids ignore_server_ids in index
        infile inner inout insensitive insert int int1 int2 int3 int4 int8 integer intersect interval into
        io_after_gtids io_before_gtids is iterate join json_table key keys kill lag last_value lateral lead leading
        leave left library like limit linear lines load localtime localtimestamp lock long longblob longtext loop
        low_priority manual master_bind master_heartbeat_period master_ssl_verify_server_cert match maxvalue mediumblob
        mediumint mediumtext middleint minute_microsecond minute_second mod modifies natural no_write_to_binlog not
        nth_value ntile null numeric of offset on optimize optimizer_costs option optionally or order out outer outfile
        over page_checksum parallel parse_vcol_expr partition percent_rank portion precision primary procedure purge
        qualify range rank read read_write reads real recursive ref_system_id references regexp release rename repeat
        replace require resignal restrict return returning revoke right rlike row row_number rows schema schemas
        second_microsecond select sensitive separator set show signal slow smallint spatial specific sql sql_big_result
        sql_buffer_result sql_cache sql_calc_found_rows sql_no_cache sql_small_result sqlexception sqlstate sqlwarning
        ssl starting stats_auto_recalc stats_persistent stats_sample_pages stored straight_join system table tablesample
        terminated then tinyblob tinyint tinytext to trailing trigger true undo union unique unlock unsigned update
        usage use using utc_date utc_time utc_timestamp value values varbinary varchar varcharacter varying vector
        virtual when where while window with write xor year_month zerofill
    """),
    name_quote="`",
    ignores_case=True,
    tables_keep_case=True,
    # It is the URL's database, which a spec doesn't name.
    default_schema="",
    row_ids=words("_rowid"),
    built_in_names=dict.fromkeys(_UNITS.split()),
    parse_type=parse_type,
    aliases_are_everywhere=True,
    clause_words=words("for lock"),
    source_prefixes=words("lateral"),
    allows_bare_columns=True,
    syntax_words=words(
        "against binary char convert datetime div group_concat match mod position rlike substring trim xor"
    ),
    functions=functions.BUILT_IN,
    volatile_functions=functions.VOLATILE,
    vet=vet,
    bounds={"unsigned": {"minimum": 0}, "year": {"minimum": 1901, "maximum": 2155}},
    conversions=CONVERSIONS,
    usual_types={
        "uuid": "char(36)",
        "date-time": "datetime(6)",
        "binary": "longblob",
        "array": "json",
        "object": "json",
    },
    has_returning=False,
    correlates_from=False,
    caps_rows=True,
    equates_texts=True,
    sort_keys={"enum": "({}) + 0", "set": "({}) + 0", "real": "({}) + 0e0"},
    # The error for a number that is too large quotes the expression.
    failing_check="exp(length({marker}) * CASE WHEN {condition} THEN 0 ELSE 1000 END)",
    in_list="IN ({})",
    not_in_list="NOT IN ({})",
    placeholders="percent",
    max_parameters=65_535,
)
