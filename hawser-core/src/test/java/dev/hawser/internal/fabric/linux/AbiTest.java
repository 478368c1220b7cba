package dev.hawser.internal.fabric.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Holds {@link Abi} to the real headers: by running a C probe here, and by compiling one for the other architecture. */
@EnabledOnOs(OS.LINUX)
class AbiTest {
    private static final String HERE = System.getProperty("os.arch").equals("aarch64") ? "aarch64" : "x86_64";
    private static final String OTHER = HERE.equals("aarch64") ? "x86_64" : "aarch64";

    private static final String HEADERS = """
            #define _GNU_SOURCE
            #include <dlfcn.h>
            #include <errno.h>
            #include <fcntl.h>
            #include <stddef.h>
            #include <stdio.h>
            #include <netinet/in.h>
            #include <netinet/tcp.h>
            #include <sys/epoll.h>
            #include <sys/eventfd.h>
            #include <sys/mman.h>
            #include <sys/resource.h>
            #include <sys/socket.h>
            #include <sys/syscall.h>
            #include <sys/timerfd.h>
            #include <sys/uio.h>
            #include <sys/un.h>
            #include <sys/vfs.h>
            #include <linux/capability.h>
            #include <linux/magic.h>
            #include <linux/mempolicy.h>
            #include <linux/openat2.h>
            #include <infiniband/verbs.h>
            #include <rdma/rdma_cma.h>
            """;

    @TempDir
    Path folder;

    private record Claim(String expression, String relation, String value) {
        String condition() {
            return "(long) (%s) %s %s".formatted(expression, relation, value);
        }
    }

    @Test
    void everySizeOffsetAndConstantMatchesAProbeRunHere() throws Exception {
        List<Claim> claims = claims(HERE);
        String checks = claims.stream()
                .map(claim -> "if (%s) held++; else printf(\"%s is %%ld, not %s\\n\", (long) (%s));\n"
                        .formatted(claim.condition(), claim.expression(), claim.value(), claim.expression()))
                .collect(Collectors.joining());
        String probe = folder.resolve("probe").toString();
        String main = "int main(void) {\nint held = 0;\n" + checks + "printf(\"%d held\", held);\n}\n";

        Programs.output(folder, "gcc", "-o", probe, source(main));

        assertThat(Programs.output(folder, probe)).isEqualTo(claims.size() + " held");
        assertThat(claims).hasSizeGreaterThan(300);
    }

    @Test
    void everySizeOffsetAndConstantCompilesForTheOtherArchitecture() throws Exception {
        Programs.Outcome outcome = crossCompile(claims(OTHER));

        assertThat(outcome.status()).as(outcome.output()).isZero();
    }

    @Test
    void oneArchitecturesTableDoesNotPassForTheOthers() throws Exception {
        Programs.Outcome outcome = crossCompile(claims(HERE));

        assertThat(outcome.status()).isNotZero();
        assertThat(outcome.output()).contains("static assertion failed: \"sizeof(struct epoll_event)\"");
    }

    private Programs.Outcome crossCompile(List<Claim> claims) throws Exception {
        String assertions = claims.stream()
                .map(claim -> "_Static_assert(%s, \"%s\");\n".formatted(claim.condition(), claim.expression()))
                .collect(Collectors.joining());
        // rdma-core's headers are the same on every architecture, and are searched after the target's own.
        return Programs.run(
                folder, OTHER + "-linux-gnu-gcc", "-fsyntax-only", "-idirafter", "/usr/include", source(assertions));
    }

    private String source(String body) throws IOException {
        return Files.writeString(folder.resolve("probe.c"), HEADERS + body).toString();
    }

    private List<Claim> claims(String architecture) throws Exception {
        return Programs.java(folder, "-Dos.arch=" + architecture, AbiClaims.class)
                .lines()
                .map(line -> line.split("\t", 3))
                .map(parts -> new Claim(parts[0], parts[1], parts[2]))
                .toList();
    }
}
