package dev.hawser;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OptionsTest {
    @ParameterizedTest
    @CsvSource({"65536,65536", "64k,65536", "64 KiB,65536", "' 64KB ',65536", "1.5m,1572864", "1_024,1024"})
    void sizesAreReadAsPeopleTypeThem(String text, int bytes) {
        assertThat(Options.builder().set("window", text).build().get(Option.WINDOW))
                .isEqualTo(bytes);
    }

    @ParameterizedTest
    @CsvSource({"1.5s,1500", "250 ms,250", "2min,120000", "0,0"})
    void timesAreReadAsPeopleTypeThem(String text, long millis) {
        assertThat(Options.builder().set("close-timeout", text).build().get(Option.CLOSE_TIMEOUT))
                .isEqualTo(Duration.ofMillis(millis));
    }

    @ParameterizedTest
    @CsvSource({
        "window,'1,5m',1 KiB to 512 MiB",
        "window,99999999999999999999g,1 KiB",
        "heartbeat,5,with its unit",
        "mtu,1500,power of two",
        "from,example.org,IP address",
        "transport,ib,'auto, rdma, tcp'",
        "windw,1m,no option"
    })
    void aMistakeNamesTheOptionAndWhatIsValid(String name, String text, String hint) {
        assertThatThrownBy(() -> Options.builder().set(name, text))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll(name, hint);
    }

    @Test
    void aConnectionCannotOverrideAnOptionOfTheWholeNode() {
        assertThatThrownBy(() -> Options.defaults()
                        .overriddenBy(Options.builder().set(Option.LOOPS, 2).build()))
                .hasMessageContaining("Node.open");
    }

    @Test
    void theManualListsEveryOptionWithItsDefault() throws IOException {
        Map<String, String> documented = new HashMap<>();
        Matcher row = Pattern.compile("(?m)^\\| `([a-z-]+)` \\| `?([^|`]+)`? \\|")
                .matcher(Files.readString(Path.of("../docs/options.md")));
        while (row.find()) {
            documented.put(row.group(1), row.group(2).replace("empty", ""));
        }
        assertThat(documented.keySet())
                .containsExactlyInAnyOrderElementsOf(
                        Option.all().stream().map(Option::name).toList());
        for (Option<?> option : Option.all()) {
            String text = documented.get(option.name());
            // No text stands for the lack of a secret, so the manual shows how that prints.
            if (option.equals(Option.SECRET)) {
                assertThat(option.defaultValue()).hasToString(text);
                continue;
            }
            if (option.name().matches("tls-(.*-file|context|peer-name)")) {
                assertThat(option.defaultValue()).isIn(text, Optional.empty());
                continue;
            }
            if (option.equals(Option.MEMORY_LIMIT)) {
                assertThat(text).isEqualTo("heap / 4");
                text = "" + Runtime.getRuntime().maxMemory() / 4;
            }
            assertThat((Object) option.parse(text)).as(option.name()).isEqualTo(option.defaultValue());
        }
    }
}
