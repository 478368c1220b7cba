package dev.hawser.tests.operate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Node;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TcpInspectionTest extends InspectionSuite {
    TcpInspectionTest() {
        super(Medium.TCP);
    }

    @Test
    void theSocketIsTheUsersAloneAndGoesWithTheLastNode() throws Exception {
        Path folder = Path.of("/tmp/hawser-" + Rig.shell("id -u"));
        Path socket = folder.resolve("" + operator.pid());
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder)))
                .isEqualTo("rwx------");
        try (SocketChannel rude = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
            rude.write(ByteBuffer.allocate(5000));
        }
        assertThat(last("node").depth()).isZero();
        close();
        assertThat(socket).doesNotExist();
        // The kernel lists a thread for a moment after it has been joined.
        assertThat(Thread.getAllStackTraces().keySet())
                .extracting(Thread::getName)
                .doesNotContain("hawser-inspect");
    }

    @Test
    void theFlightRecorderSeesEachStep(@TempDir Path folder) throws Exception {
        try (Recording recording = new Recording()) {
            recording.start();
            try (Node node = Node.open()) {
                node.connect("127.0.0.1:" + listener.address().getPort()).close();
            }
            recording.dump(folder.resolve("steps.jfr"));
        }
        assertThat(RecordingFile.readAllEvents(folder.resolve("steps.jfr")))
                .filteredOn(event -> event.getEventType().getName().equals("dev.hawser.Lifecycle")
                        && event.getString("kind").equals("connection"))
                .extracting(event -> event.getString("step"))
                .contains("opened", "fallback", "connected", "closing", "closed", "ended");
    }
}
