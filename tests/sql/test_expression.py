import duckdb
import pytest

from trialbook.errors import InputError
from trialbook.sql.engine import connect, literal, quoted
from trialbook.sql.expression import Expression


def test_a_connection_reaches_no_file_and_cannot_be_told_to(tmp_path):
    file = tmp_path / "own.csv"
    file.write_text("a\n1\n")
    with connect() as connection:
        for query in (
            f"FROM read_csv('{file}')",
            f"COPY (SELECT 1) TO '{tmp_path / 'new.csv'}'",
            f"ATTACH '{tmp_path / 'new.db'}'",
            "SET enable_external_access = true",
        ):
            with pytest.raises(duckdb.Error, match=r"disabled|locked"):
                connection.execute(query)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1; DROP TABLE t", "not one SQL expression"),
        ("a, b", "not one SQL expression"),
        ("a FROM t", "not one SQL expression"),
        ("sum(a", "not one SQL expression"),
        ("", "not one SQL expression"),
        ("(SELECT max(a) FROM t)", "a query of its own"),
        ("a IN (FROM t)", "a query of its own"),
        ("lead(a) OVER ()", "a window"),
        ("columns(*)", r"a \* that"),
        ("a * random()", r"random\(\)"),
        ("now() - a", r"now\(\)"),
        ("sleep_ms(9)", r"sleep_ms\(\)"),
    ],
)
def test_all_but_one_plain_expression_is_refused(text, cause):
    with pytest.raises(InputError, match=f"--derive .*{cause}"):
        Expression(text, "--derive").check()


def test_every_sum_of_no_rows_is_0_and_a_mean_has_no_value():
    texts = ["SUM(a) + count_if(a > 1)", "sum(a) FILTER (WHERE a > 9) = 0 -- none", "avg(a)"]
    sql = [Expression(text, "--outcome").sql({"a": "x"}) for text in texts]
    with connect() as connection:
        query = f"SELECT {', '.join(sql)} FROM (SELECT 1 AS x) WHERE false"
        assert connection.sql(query).fetchall() == [(0, True, None)]


def test_names_and_texts_stay_what_they_are():
    names = ["a", "A", "^a", 'x" FROM y; --', "it's", "row"]
    with connect() as connection:
        values = ", ".join(f"{literal(name)} AS {quoted(name)}" for name in names)
        query = f"SELECT {', '.join(map(quoted, names))} FROM (SELECT {values})"
        assert connection.sql(query).fetchall() == [tuple(names)]


def test_a_name_that_needs_quotes_is_told_so():
    with pytest.raises(ValueError, match="takes double quotes"):
        Expression("sum(Total (net))", "--outcome").columns_among({"Total (net)": "Total (net)"})
