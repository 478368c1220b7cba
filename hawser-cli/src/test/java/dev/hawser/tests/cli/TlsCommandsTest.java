package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.tests.support.Authority;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class TlsCommandsTest {
    private static String files(Authority authority, String certificate, String key) {
        return " --transport tcp --tls-cert-file %s --tls-key-file %s --tls-ca-file %s"
                .formatted(
                        authority.file(certificate + ".crt"), authority.file(key + ".key"), authority.file("ca.crt"));
    }

    private static String diagnosis(String arguments) throws Exception {
        try (Run doctor = Run.start("doctor" + arguments)) {
            return doctor.exits(1).output();
        }
    }

    @Test
    void pingUsesTlsAndDoctorNamesWhatIsWrongWithIt(@TempDir Path folder) throws Exception {
        Authority authority = new Authority(folder, "ours");
        authority.issue("old", Authority.LOCAL, Authority.EC, 0);
        authority.issue("node", Authority.LOCAL);
        String good = files(authority, "node", "node");
        try (Run server = Run.start("serve --listen 127.0.0.1:0" + good)) {
            String address = " " + server.address();
            assertThat(Run.report("ping" + address + good).get("protection").getAsString())
                    .isEqualTo("tls");
            assertThat(Run.report("doctor" + good).toString()).contains("the key matches");
            assertThat(diagnosis(files(authority, "old", "old"))).contains("expired at");
            assertThat(diagnosis(files(authority, "node", "old"))).contains("does not match");
            assertThat(diagnosis(address)).contains("the server requires TLS");
            assertThat(diagnosis(address + good + " --tls-peer-name other")).contains("wrong name");
        }
    }
}
