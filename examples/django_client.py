"""A Django model field that holds pyroaring bitmaps, with a lookup and an aggregate.

Usage: python django_client.py DATABASE, on a database that has bitkit. It creates a table and drops it again.
"""

import sys

import django
from django.conf import settings
from django.db import connection, models
from pyroaring import BitMap

settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": sys.argv[1]}})
django.setup()


class RoaringField(models.Field):
    def db_type(self, connection: object) -> str:
        return "roaringbitmap"

    def get_prep_value(self, value: BitMap | None) -> str | None:
        return None if value is None else "\\x" + value.serialize().hex()

    def select_format(self, compiler: object, sql: str, params: object) -> tuple[str, object]:
        """Selects bytea, which does not depend on roaringbitmap.output_format."""
        return f"({sql})::bytea", params

    def from_db_value(self, value: bytes | None, expression: object, connection: object) -> BitMap | None:
        return None if value is None else BitMap.deserialize(bytes(value))


@RoaringField.register_lookup
class Has(models.Lookup):
    """filter(users__has=3)"""

    lookup_name = "has"
    prepare_rhs = False

    def as_sql(self, compiler: object, connection: object) -> tuple[str, tuple[object, ...]]:
        bitmap, bitmap_params = self.process_lhs(compiler, connection)
        member, member_params = self.process_rhs(compiler, connection)
        return f"{bitmap} @> ({member})::bigint", (*bitmap_params, *member_params)


class Intersection(models.Aggregate):
    function = "rb_and_agg"


class Audience(models.Model):
    tag = models.TextField(primary_key=True)
    users = RoaringField()

    class Meta:
        app_label = "example"


def main() -> None:
    with connection.schema_editor() as schema:
        schema.create_model(Audience)
        Audience.objects.create(tag="bought", users=BitMap(range(0, 100, 2)))
        Audience.objects.create(tag="clicked", users=BitMap([3, 6, 12]))
        print("both:", list(Audience.objects.aggregate(both=Intersection("users"))["both"]))
        print("has 3:", [audience.tag for audience in Audience.objects.filter(users__has=3)])
        schema.delete_model(Audience)


if __name__ == "__main__":
    main()
