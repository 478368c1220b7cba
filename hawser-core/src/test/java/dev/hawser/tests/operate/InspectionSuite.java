package dev.hawser.tests.operate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.ResourcesMXBean;
import dev.hawser.ResourcesMXBean.Entry;
import dev.hawser.internal.inspect.InspectionClient;
import dev.hawser.tests.support.Medium;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import javax.management.JMX;
import javax.management.ObjectName;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An operator looks at this very process, and releases its entries. */
abstract class InspectionSuite {
    static final Duration WAIT = Duration.ofSeconds(60);

    final InspectionClient operator =
            new InspectionClient(ProcessHandle.current().pid());
    private final Medium medium;
    Node server;
    Node client;
    Listener listener;
    Connection near;
    Connection far;

    InspectionSuite(Medium medium) {
        this.medium = medium;
    }

    @BeforeEach
    void connect() throws Exception {
        server = Node.open(medium.options().build());
        client = Node.open(medium.options().set(Option.JMX, true).build());
        listener = server.listen(medium.host() + ":0");
        near = client.connect(medium.host() + ":" + listener.address().getPort());
        far = listener.accept(WAIT);
        assertThat(near.transport().rdma()).isEqualTo(medium == Medium.RDMA);
    }

    @AfterEach
    void close() {
        client.close();
        server.close();
    }

    /** Returns the client's entry of a kind, or else the server's. */
    Entry last(String kind) throws IOException {
        return operator.resources().stream()
                .filter(entry -> entry.kind().equals(kind))
                .toList()
                .getLast();
    }

    @Test
    void aConnectionsHoldersHearWhyItEnded() throws Exception {
        Entry connection = last("connection");
        assertThat(connection.detail()).contains(":" + listener.address().getPort());
        assertThat(operator.release(connection.id())).isEqualTo("connection " + connection.id());
        assertThatThrownBy(() -> near.receive(WAIT)).hasMessageContaining("released by an operator");
        assertThatThrownBy(() -> near.send(new byte[1])).hasMessageContaining("released by an operator");
        assertThatThrownBy(() -> far.receive(WAIT)).isInstanceOf(HawserException.Lost.class);
        assertThatThrownBy(() -> operator.release(connection.id())).hasMessageContaining("no entry");
    }

    @Test
    void aListenerLeavesItsAcceptedConnectionsAndFreesItsPort() throws Exception {
        operator.release(last("listener").id());
        assertThatThrownBy(() -> listener.accept(WAIT)).isInstanceOf(HawserException.Closed.class);
        server.listen(medium.host() + ":" + listener.address().getPort()).close();
        near.send(new byte[3]);
        assertThat(far.receive(WAIT).size()).isEqualTo(3);
    }

    @ParameterizedTest
    @ValueSource(strings = {"lease", "node"})
    void anOwnerTakesItsSubtreeAlong(String kind) throws Exception {
        Lease lease = client.grant(Duration.ofHours(1));
        lease.attach(near);
        operator.release(last(kind).id());
        assertThatThrownBy(() -> near.receive(WAIT)).hasMessageContaining("released by an operator");
        assertThat(client.leases()).isEmpty();
    }

    @Test
    void everyEntryEndsOrIsRefusedAndTheNodesStillClose() throws Exception {
        client.grant(Duration.ofHours(1)).expose(near, client.allocate(4096), Access.READ);
        assertThatThrownBy(() -> operator.release(last("socket").id()))
                .hasMessageContaining("release its owner, tcp-path");
        for (Entry entry : operator.resources().reversed()) {
            try {
                operator.release(entry.id());
            } catch (IOException e) {
                assertThat(e).hasMessageMatching(".*(no entry|cannot end by itself).*");
            }
        }
        assertThat(client.resources()).isEmpty();
        assertThat(server.resources()).isEmpty();
        assertThatThrownBy(() -> client.listen(":0")).isInstanceOf(HawserException.Closed.class);
        assertThatThrownBy(operator::resources).hasMessageContaining("no open Hawser node");
    }

    @Test
    void theMXBeanOffersTheSame() throws Exception {
        ObjectName name = new ObjectName(ResourcesMXBean.NAME);
        ResourcesMXBean bean =
                JMX.newMXBeanProxy(ManagementFactory.getPlatformMBeanServer(), name, ResourcesMXBean.class);
        String id = last("connection").id();
        assertThat(bean.getResources())
                .filteredOn(entry -> entry.kind().equals("connection"))
                .extracting(Entry::id)
                .containsExactly(id);
        bean.release(id);
        assertThatThrownBy(() -> near.receive(WAIT)).hasMessageContaining("released by an operator");
        client.close();
        assertThat(ManagementFactory.getPlatformMBeanServer().isRegistered(name))
                .isFalse();
    }
}
