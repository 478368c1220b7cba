package dev.hawser.examples.start;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.testkit.TestHost;
import dev.hawser.testkit.TestNetwork;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FirstProgramsTest {
    @AutoClose
    private final TestNetwork network = TestNetwork.create();

    private final TestHost far = network.rdmaHost("far");
    private Node server;
    private Node client;

    @TempDir
    Path folder;

    @BeforeEach
    void open() throws Exception {
        server = far.openNode();
        client = network.rdmaHost("near").openNode();
    }

    @Test
    void aRequestIsAnswered() throws Exception {
        UpperCase.serve(server, ":7471");
        assertThat(UpperCase.ask(client.connect("far:7471"), "ahoy")).isEqualTo("AHOY");
    }

    @Test
    void aFileArrivesWholeOrWithAnError() throws Exception {
        byte[] data = new byte[300_000];
        new Random(1).nextBytes(data);
        Listener listener = server.listen(":7471");
        FileCopy.send(Files.write(folder.resolve("from"), data), client.connect("far:7471"));
        FileCopy.receive(listener.accept(), folder.resolve("to"));
        assertThat(folder.resolve("to")).hasBinaryContent(data);

        Connection second = client.connect("far:7471");
        Connection accepted = listener.accept();
        assertThatThrownBy(() -> FileCopy.send(folder.resolve("missing"), second))
                .isInstanceOf(IOException.class);
        assertThatThrownBy(() -> FileCopy.receive(accepted, folder.resolve("part")))
                .isInstanceOf(HawserException.Lost.class);
    }

    @Test
    void aStreamOutlivesItsPort() throws Exception {
        Listener listener = server.listen(":7471");
        Connection writer = client.connect("far:7471");
        Connection reader = listener.accept();
        assertThat(writer.transport().rdma()).isTrue();
        far.portDown();
        Ticker.count(writer, 1000);
        List<Long> seen = new ArrayList<>();
        Ticker.follow(reader, seen::add);
        assertThat(seen).isEqualTo(LongStream.range(0, 1000).boxed().toList());
        assertThat(reader.transport().rdma()).isFalse();
    }
}
