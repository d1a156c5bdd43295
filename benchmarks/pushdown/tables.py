"""Five columns of mixed kinds, generated inside each database, the same on every run."""

from airflow_drift.sources.backends.spark_dialect import SparkDialect

# By database: a query for the numbers 1 to {rows}, and a hash of one of them as a bigint.
_SQL = {
    "duckdb": ("SELECT range + 1 AS i FROM range({rows})", "(hash({}) >> 1)::BIGINT"),
    "postgres": ("SELECT generate_series(1, {rows}::bigint) AS i", "hashint8extended({}, 1)"),
    "spark": ("SELECT id + 1 AS i FROM range({rows})", "xxhash64({})"),
    "trino": (
        "SELECT thousands * 1000 + units AS i FROM UNNEST(sequence(0, {rows} / 1000 - 1)) a (thousands)"
        " CROSS JOIN UNNEST(sequence(1, 1000)) b (units)",
        "from_big_endian_64(xxhash64(to_big_endian_64({})))",
    ),
}


def build(database, rows):
    """Create `train` and `test`, from one distribution. `rows` is a multiple of 1,000."""
    numbers, hashed = _SQL[database.name]
    for side, name in enumerate(("train", "test")):
        uniforms = ", ".join(
            f"(CAST(abs({hashed.format(f'i * 16 + {side * 8 + k}')} % {2**52}) AS double precision) + 0.5)"
            f" / {2**52} AS u{k}"
            for k in range(6)
        )
        database.execute(f"DROP TABLE IF EXISTS {name}")
        create = f"""
            CREATE TABLE {name} AS SELECT
                sqrt(-2 * ln(u0)) * cos(2 * pi() * u1) AS normal,
                exp(sqrt(-2 * ln(u0)) * sin(2 * pi() * u1)) AS lognormal,
                CAST(floor(-3 * ln(u2)) AS integer) AS visits,
                CASE WHEN u3 > 0.1 THEN u4 END AS with_nulls,
                'shop ' || CAST(CAST(floor(u5 * 20) AS integer) AS varchar) AS shop
            FROM (SELECT {uniforms} FROM ({numbers.format(rows=rows)}) numbers) uniforms"""
        database.execute(SparkDialect().with_own_types(create) if database.name == "spark" else create)
