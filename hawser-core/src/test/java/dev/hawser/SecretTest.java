package dev.hawser;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SecretTest {
    private static final String KEY = "0123456789abcdef-é";

    @TempDir
    Path folder;

    private Secret read(byte[] content) throws IOException {
        return Secret.read(Files.write(folder.resolve("secret"), content));
    }

    @ParameterizedTest
    @ValueSource(strings = {"%s", "%s\n", "%s\r\n", "\ufeff%s\r\n", "\n%s \t\n\n"})
    void whatEditorsAddIsNotPartOfTheSecret(String form) throws IOException {
        assertThat(read(form.formatted(KEY).getBytes(StandardCharsets.UTF_8)))
                .isEqualTo(Secret.of(KEY.getBytes(StandardCharsets.UTF_8)));
    }

    @Test
    void aFileInUtf16HoldsTheSameSecret() throws IOException {
        assertThat(read(("\ufeff" + KEY + "\r\n").getBytes(StandardCharsets.UTF_16LE)))
                .isEqualTo(read(KEY.getBytes(StandardCharsets.UTF_8)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "\ufeff\r\n", "fifteen letters\n"})
    void anEmptyOrShortFileIsRefusedWithoutBeingShown(String content) {
        assertThatThrownBy(() -> read(content.getBytes(StandardCharsets.UTF_8)))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("16 to 4096 bytes")
                .hasMessageNotContaining("fifteen");
    }

    @Test
    void aMissingFileIsNamed() {
        assertThatThrownBy(() -> Options.builder().set("secret-file", folder + "/absent"))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll("cannot read", "absent");
    }

    /** Test case 1 of RFC 4231. */
    @Test
    void itSignsWithHmacSha256() {
        byte[] mac = Secret.of(HexFormat.of().parseHex("0b".repeat(20)))
                .sign("Hi There".getBytes(StandardCharsets.US_ASCII));
        assertThat(HexFormat.of().formatHex(mac))
                .isEqualTo("b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7");
    }
}
