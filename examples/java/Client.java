// Moves bitmaps between Java's RoaringBitmap and bitkit, through JDBC.
// Usage: java -cp postgresql.jar:RoaringBitmap.jar Client.java JDBC-URL, on a database that has bitkit.
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

public class Client {
  public static void main(String[] arguments) throws IOException, SQLException {
    try (Connection db = DriverManager.getConnection(arguments[0])) {
      narrowBitmaps(db);
      members(db);
      wideBitmaps(db);
    }
  }

  /** RoaringBitmap reads and writes the portable format, so a cast is all that it needs. */
  static void narrowBitmaps(Connection db) throws IOException, SQLException {
    RoaringBitmap sent = RoaringBitmap.bitmapOf(1, 2, 3, (int) 3_000_000_000L);
    ByteBuffer bytes = ByteBuffer.allocate(sent.serializedSizeInBytes());
    sent.serialize(bytes);
    run(db, "CREATE TEMP TABLE audiences (tag text, users roaringbitmap)");
    run(db, "INSERT INTO audiences VALUES ('clicked', ?::roaringbitmap)", bytes.array());

    RoaringBitmap received = new RoaringBitmap();
    received.deserialize(ByteBuffer.wrap((byte[]) run(db, "SELECT (users - 2)::bytea FROM audiences")));
    System.out.println("32-bit: " + received);
  }

  /** A long is sent as bigint, and a long[] as bigint[]. */
  static void members(Connection db) throws SQLException {
    run(db, "UPDATE audiences SET users = users | ?::roaringbitmap", new long[] {10, 11});
    System.out.println("has 10: " + run(db, "SELECT users @> ? FROM audiences", 10L));
    System.out.println("rank of 10: " + run(db, "SELECT rb_rank_bigint(users, ?) FROM audiences", 10L));
    System.out.println("has 3000000000: "
        + run(db, "SELECT rb_contains_unsigned(users, ?) FROM audiences", 3_000_000_000L));
  }

  /** Roaring64NavigableMap has a format of its own by default, which bitkit calls java64. */
  static void wideBitmaps(Connection db) throws IOException, SQLException {
    ByteArrayOutputStream sent = new ByteArrayOutputStream();
    Roaring64NavigableMap.bitmapOf(1L << 40).serialize(new DataOutputStream(sent));
    run(db, "CREATE TEMP TABLE orders (ids roaringbitmap64)");
    run(db, "INSERT INTO orders VALUES (rb64_import(?, 'java64') | ?)", sent.toByteArray(), 5L);

    Roaring64NavigableMap received = new Roaring64NavigableMap();
    received.deserialize(stream(run(db, "SELECT rb64_export(ids, 'java64') FROM orders")));
    System.out.println("64-bit: " + received);

    Object portable = run(db, "SELECT ids::bytea FROM orders");
    received.deserializePortable(stream(portable));
    System.out.println("portable: " + received);

    // The mistake to avoid: deserialize takes portable bytes for an empty set, without an exception.
    received.deserialize(stream(portable));
    System.out.println("portable, misread: " + received);
  }

  static DataInputStream stream(Object bytes) {
    return new DataInputStream(new ByteArrayInputStream((byte[]) bytes));
  }

  /** Runs a statement, and returns the first value of its result, if it has one. */
  static Object run(Connection db, String sql, Object... parameters) throws SQLException {
    try (PreparedStatement statement = db.prepareStatement(sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i]);
      }
      ResultSet rows = statement.execute() ? statement.getResultSet() : null;
      return rows != null && rows.next() ? rows.getObject(1) : null;
    }
  }
}
