package dev.hawser.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.Units;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Function;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import net.jqwik.api.constraints.NumericChars;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.constraints.StringLength;

class TextPropertiesTest {
    @Property(seed = "1")
    void aSizeIsExactOrRefusedButNeverWraps(@ForAll @LongRange long count, @ForAll @IntRange(max = 4) int power) {
        String text = count + List.of("", "k", " MiB", "GB", " t").get(power);
        if (Long.numberOfLeadingZeros(count) > 10 * power) {
            assertThat(Units.parseSize(text)).isEqualTo(count << (10 * power));
        } else {
            assertThatThrownBy(() -> Units.parseSize(text)).isInstanceOf(IllegalArgumentException.class);
        }
    }

    @Property(seed = "1")
    void aPrintedSizeReadsBackToWithinItsRounding(@ForAll @LongRange(max = 1L << 60) long bytes) {
        assertThat(Math.abs(Units.parseSize(Units.size(bytes)) - bytes)).isLessThanOrEqualTo(bytes / 19);
    }

    @Property(seed = "1")
    void aPrintedTimeReadsBackToWithinItsRounding(@ForAll @LongRange(max = 1L << 60) long nanos) {
        assertThat(Math.abs(Units.parseTime(Units.time(nanos)).toNanos() - nanos))
                .isLessThanOrEqualTo(Math.max(50_000, nanos / 19));
    }

    @Property(seed = "1")
    void anAddressReadsBackAsWritten(
            @ForAll @Size(8) short[] groups,
            @ForAll byte zeroed,
            @ForAll boolean ipv4,
            @ForAll @IntRange(max = 65_535) int port)
            throws UnknownHostException {
        ByteBuffer bytes = ByteBuffer.allocate(ipv4 ? 4 : 16);
        for (int i = 0; bytes.hasRemaining(); i++) {
            bytes.putShort((zeroed >> i & 1) == 0 ? groups[i] : 0);
        }
        InetSocketAddress address = new InetSocketAddress(InetAddress.getByAddress(bytes.array()), port);
        assertThat(Addresses.parse(Addresses.format(address))).isEqualTo(address);
    }

    @Property(seed = "1", tries = 3000)
    void anyTextIsReadOrRefusedByName(
            @ForAll
                    @NumericChars
                    @Chars({':', '[', ']', '.', '_', ' ', '-', 'k', 'm', 's', 'f'})
                    @StringLength(max = 12)
                    String text) {
        List<Function<String, ?>> parsers = List.of(Units::parseSize, Units::parseTime, Addresses::parse);
        for (String candidate : List.of(text, text + ":80", "[" + text + "]:80")) {
            for (Function<String, ?> parser : parsers) {
                try {
                    assertThat(parser.apply(candidate)).isNotNull();
                } catch (IllegalArgumentException e) {
                    assertThat(e).hasMessageStartingWith("'" + candidate + "' is not ");
                }
            }
        }
    }
}
