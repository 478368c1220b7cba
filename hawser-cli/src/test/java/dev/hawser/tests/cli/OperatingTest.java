package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class OperatingTest {
    @Test
    void resourcesListsAServerAndReleaseFreesItsPort() throws Exception {
        try (Run server = Run.start("serve --listen 127.0.0.1:0")) {
            String address = server.address();
            long pid = server.process.pid();
            JsonObject listener = Run.report("resources " + pid).getAsJsonArray("resources").asList().stream()
                    .map(JsonElement::getAsJsonObject)
                    .filter(entry -> entry.get("kind").getAsString().equals("listener"))
                    .findFirst()
                    .orElseThrow();
            assertThat(listener.get("detail").getAsString()).isEqualTo(address);
            assertThat(Run.report("doctor " + address).get("transport").getAsString())
                    .isEqualTo("shm");
            assertThat(Run.report("release " + pid + " " + listener.get("id").getAsString())
                            .get("released")
                            .getAsString())
                    .startsWith("listener");
            assertFails("doctor " + address, 1, "tcp: ");
            assertFails("release " + pid + " 1.99999", 1, "no entry");
            assertFails("release " + pid + " 1:1.99999", 1, "no entry");
            assertFails("release " + pid + " 2:1.0", 1, "has no open Hawser node");
            assertFails("release " + pid + " all", 2, "not an id");
        }
    }

    @Test
    void doctorTellsAStrangerFromAClosedPort() throws Exception {
        try (ServerSocket silent = new ServerSocket(0, 5, InetAddress.getLoopbackAddress())) {
            assertFails("doctor --option handshake-timeout=1s 127.0.0.1:" + silent.getLocalPort(), 1, "handshake: ");
        }
    }

    @Test
    void withoutNativeAccessTheDemoRunsOnNioAndSaysWhy() throws Exception {
        try (Run demo = Run.start(
                "demo --seconds 0.2 --json",
                builder -> builder.environment().put("HAWSER_JAVA_OPTS", "-Dos.name=Plan9"))) {
            assertThat(demo.exits(0).json().get("fallback_reason").getAsString())
                    .contains("running on NIO", "Plan9");
        }
    }

    @Test
    void argumentsComeBeforePropertiesAndThoseBeforeTheEnvironment() throws Exception {
        Map<String, String> both = Map.of(
                "HAWSER_NATIVE",
                "true",
                "HAWSER_JAVA_OPTS",
                "-Dhawser.native=false",
                "HAWSER_SERVICE_HOST",
                "x",
                "HAWSER_HOME",
                "/opt/hawser");
        assertThat(doctor("", Map.of("HAWSER_NATIVE", "off"), 0)).contains("native is false");
        assertThat(doctor("", both, 0)).contains("native is false");
        assertThat(doctor("--option native=true", both, 0)).doesNotContain("native is false");
        assertThat(doctor("", Map.of("HAWSER_WINDOW", "3"), 2)).contains("HAWSER_WINDOW", "1 KiB to 512 MiB");
        assertThat(doctor("", Map.of("HAWSER_PEER_TIMOUT", "3s"), 2))
                .contains("HAWSER_PEER_TIMOUT", "did you mean peer-timeout");
    }

    @Test
    void aBlankSecretFileIsRefusedFromEverySource() throws Exception {
        String error = "secret-file must be the path of a file";
        assertThat(doctor("", Map.of("HAWSER_SECRET_FILE", ""), 2)).contains("variable HAWSER_SECRET_FILE", error);
        assertThat(doctor("", Map.of("HAWSER_JAVA_OPTS", "-Dhawser.secret-file="), 2))
                .contains("property hawser.secret-file", error);
        assertFails("doctor --secret-file=", 2, error);
    }

    private static String doctor(String arguments, Map<String, String> environment, int status) throws Exception {
        try (Run run = Run.start(
                "doctor " + arguments, builder -> builder.environment().putAll(environment))) {
            return run.exits(status).output() + run.errors();
        }
    }

    private static void assertFails(String arguments, int status, String error) throws Exception {
        try (Run run = Run.start(arguments)) {
            assertThat(run.exits(status).errors()).hasLineCount(1).contains(error);
        }
    }
}
