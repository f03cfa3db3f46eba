import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnel;
import com.google.common.hash.Funnels;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.function.Function;

/**
 * Drives Guava's BloomFilter. Each line of input is a job, with tabs between its fields: a key type, a filter in
 * hex or "new", and keys. The answer is a digit for each key, 1 if the filter might have contained it, and then the
 * filter with all the keys put in.
 */
public class GuavaFilter {
    static final HexFormat HEX = HexFormat.of();

    static <T> void run(String[] job, Funnel<? super T> funnel, Function<String, T> parse) throws IOException {
        BloomFilter<T> filter = job[1].equals("new")
                ? BloomFilter.create(funnel, job.length - 2, 0.03)
                : BloomFilter.readFrom(new ByteArrayInputStream(HEX.parseHex(job[1])), funnel);
        for (int i = 2; i < job.length; i++) {
            System.out.print(filter.mightContain(parse.apply(job[i])) ? 1 : 0);
        }
        for (int i = 2; i < job.length; i++) {
            filter.put(parse.apply(job[i]));
        }
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        filter.writeTo(bytes);
        System.out.println(" " + HEX.formatHex(bytes.toByteArray()));
    }

    public static void main(String[] arguments) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            String[] job = line.split("\t", -1);
            switch (job[0]) {
                case "integer" -> run(job, Funnels.integerFunnel(), Integer::parseInt);
                case "bigint" -> run(job, Funnels.longFunnel(), Long::parseLong);
                case "text" -> run(job, Funnels.stringFunnel(StandardCharsets.UTF_8), key -> key);
                default -> run(job, Funnels.byteArrayFunnel(), key -> HEX.parseHex(key.substring(2)));
            }
        }
    }
}
