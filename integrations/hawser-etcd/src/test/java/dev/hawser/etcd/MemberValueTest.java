package dev.hawser.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The stored value, and the names. */
class MemberValueTest {
    @Test
    void theLargestValueFitsAndReadsBack() {
        MemberValue memberValue = new MemberValue(-1, Collections.nCopies(16, "h".repeat(253) + ":65535"));
        assertThat(MemberValue.parse(memberValue.toBytes())).isEqualTo(memberValue);
    }

    @Test
    void linesOfALaterReleaseAreIgnored() {
        String value = "hawser-member 1\nzone west\nincarnation 000000000000002a\naddress [::1]:1";
        assertThat(MemberValue.parse(value.getBytes(UTF_8))).isEqualTo(new MemberValue(42, List.of("[::1]:1")));
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            '', does not begin with
            hawser-member 2|incarnation 0000000000000001, version 2
            hawser-member 1, exactly one incarnation
            hawser-member 1|incarnation 1, 16 hexadecimal digits
            hawser-member 1|incarnation 0000000000000001|address host, is not host:port
            hawser-member 1|incarnation 0000000000000001|address host:0, from 1 to 65535
            hawser-member 1|incarnation 0000000000000001|address host:65536, from 1 to 65535
            """)
    void aMalformedValueIsRefusedWithItsFault(String lines, String fault) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> MemberValue.parse(lines.replace('|', '\n').getBytes(UTF_8)))
                .withMessageContaining(fault);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "a/b", "a\nb", "a\u001bb"})
    void aBadNameIsRefusedAlsoOnceItHasBeenMadePrintable(String name) {
        assertThatIllegalArgumentException().isThrownBy(() -> MemberValue.checkName(name));
        assertThatIllegalArgumentException().isThrownBy(() -> MemberValue.checkName(MemberValue.printable(name)));
    }
}
