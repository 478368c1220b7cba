package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.HawserException;
import dev.hawser.Options;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.handshake.HostNames;
import dev.hawser.testkit.sim.Host;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which of a host name's records a listener binds. */
class ListenByNameTest extends Simulated {
    private final Host host = sim.emptyHost("server");

    @ParameterizedTest
    @CsvSource({
        "127.0.1.1 192.0.2.7, 192.0.2.7",
        "127.0.1.1 ::1 fe80::7 2001:db8::7, 2001:db8::7",
        "127.0.1.1 198.51.100.9 192.0.2.7, 192.0.2.7",
        "192.0.2.7 2001:db8::7, 192.0.2.7",
        "127.0.1.1 198.51.100.9, 127.0.1.1",
        "127.0.0.1 ::1, 127.0.0.1"
    })
    void theFirstRecordThatIsLocalAndThatPeersCanReachIsBound(String records, String bound) throws Exception {
        Stream.of("192.0.2.7", "fe80::7", "2001:db8::7").forEach(host::addAddress);
        assertThat(listenOn(() -> Stream.of(records.split(" "))
                        .map(InetAddress::ofLiteral)
                        .toList()))
                .isEqualTo(new InetSocketAddress(InetAddress.ofLiteral(bound), 7471));
    }

    @Test
    void aLookUpWithoutMemoryFailsAtOnceWithLimit() {
        assertThatThrownBy(() -> listenOn(() -> {
                    throw new OutOfMemoryError("staged");
                }))
                .isInstanceOf(HawserException.Limit.class);
    }

    private InetSocketAddress listenOn(Supplier<List<InetAddress>> records) throws HawserException {
        Fabric fabric = (Fabric) Proxy.newProxyInstance(
                Fabric.class.getClassLoader(),
                new Class<?>[] {Fabric.class},
                (_, method, arguments) -> switch (method.getName()) {
                    case "resolve" -> records.get();
                    case "interfaceOf" -> host.machine().interfaceOf((InetAddress) arguments[0]);
                    case "offload" -> Thread.startVirtualThread((Runnable) arguments[0]);
                    default -> throw new UnsupportedOperationException(method.getName());
                });
        return HostNames.toListenOn(fabric, InetSocketAddress.createUnresolved("server", 7471), Options.defaults());
    }
}
