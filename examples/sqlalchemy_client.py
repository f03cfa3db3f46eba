"""A SQLAlchemy column type that holds pyroaring bitmaps.

Usage: python sqlalchemy_client.py [URL], on a database that has bitkit.
"""

import sys
from collections.abc import Callable

from pyroaring import BitMap
from sqlalchemy import BigInteger, Column, LargeBinary, MetaData, Table, Text, create_engine, func, literal, select
from sqlalchemy.sql import ColumnElement, cast, type_coerce
from sqlalchemy.types import UserDefinedType


class Roaring(UserDefinedType):
    """Sends hex text, and selects bytea, which does not depend on roaringbitmap.output_format."""

    cache_ok = True

    def get_col_spec(self, **options: object) -> str:
        return "roaringbitmap"

    def bind_processor(self, dialect: object) -> Callable[[BitMap | None], str | None]:
        return lambda bitmap: None if bitmap is None else "\\x" + bitmap.serialize().hex()

    def column_expression(self, column: ColumnElement[BitMap]) -> ColumnElement[BitMap]:
        return type_coerce(cast(column, LargeBinary), self)

    def result_processor(self, dialect: object, column_type: object) -> Callable[[bytes | None], BitMap | None]:
        return lambda data: None if data is None else BitMap.deserialize(bytes(data))


audiences = Table("audiences", MetaData(), Column("tag", Text), Column("users", Roaring), prefixes=["TEMPORARY"])


def main() -> None:
    engine = create_engine(sys.argv[1] if sys.argv[1:] else "postgresql+psycopg://")
    with engine.begin() as db:
        audiences.create(db)
        rows = [{"tag": "bought", "users": BitMap(range(0, 100, 2))}, {"tag": "clicked", "users": BitMap([3, 6, 12])}]
        db.execute(audiences.insert(), rows)
        print("both:", list(db.scalar(select(func.rb_and_agg(audiences.c.users, type_=Roaring)))))

        # Without its own type, the id would be sent as the column's: a bitmap.
        has_3 = audiences.c.users.bool_op("@>")(literal(3, BigInteger))
        print("has 3:", db.scalars(select(audiences.c.tag).where(has_3)).all())


if __name__ == "__main__":
    main()
