package dev.hawser.tests.support;

import dev.hawser.Option;
import dev.hawser.Options;
import java.nio.file.Path;

/** A certificate authority with an intermediate, whose files openssl writes into a folder. */
public final class Authority {
    public static final String EC = "ecparam -name prime256v1 -genkey";
    public static final String LOCAL = "DNS:localhost,IP:127.0.0.1";

    private final Path folder;

    public Authority(Path parent, String name) {
        folder = parent.resolve(name);
        Rig.shell("mkdir " + folder);
        openssl("""
                openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout root.key -out ca.crt -subj /CN=%s
                openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout middle.key -out middle.crt \\
                  -subj /CN=%s-middle -CA ca.crt -CAkey root.key""".formatted(name, name));
    }

    public Path file(String name) {
        return folder.resolve(name);
    }

    /** Writes NAME.crt, with its chain, and NAME.key. Returns the options of an end that has them and trusts this authority. */
    public Options issue(String name, String altNames) {
        return issue(name, altNames, EC, 1);
    }

    /** A certificate for 0 days expires within a second. */
    public Options issue(String name, String altNames, String keyCommand, int days) {
        openssl("""
                openssl %s > %s.key
                echo subjectAltName=%s > names
                openssl req -new -key %2$s.key -subj /CN=%2$s |
                  openssl x509 -req -CA middle.crt -CAkey middle.key -days %4$d -extfile names | cat - middle.crt > %2$s.crt""".formatted(keyCommand, name, altNames, days));
        return Options.builder()
                .set(Option.TLS_CERT_FILE, file(name + ".crt").toString())
                .set(Option.TLS_KEY_FILE, file(name + ".key").toString())
                .set(Option.TLS_CA_FILE, file("ca.crt").toString())
                .build();
    }

    /** Returns the options of a client that has no certificate. */
    public Options trust() {
        return Options.builder()
                .set(Option.TLS_CA_FILE, file("ca.crt").toString())
                .build();
    }

    /** Runs commands in its folder. */
    public String openssl(String commands) {
        return Rig.shell("set -e; cd " + folder + "\n" + commands);
    }
}
