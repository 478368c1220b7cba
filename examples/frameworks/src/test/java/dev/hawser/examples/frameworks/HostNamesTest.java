package dev.hawser.examples.frameworks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.frameworks.HawserReactor;
import dev.hawser.frameworks.HawserVertx;
import io.netty.resolver.dns.DnsAddressResolverGroup;
import io.netty.resolver.dns.SingletonDnsServerAddressStreamProvider;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.dns.AddressResolverOptions;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;

/** The frameworks' own resolvers run on Hawser's loops, and ask only a server on loopback. */
class HostNamesTest {
    @AutoClose
    private final NameServer names = new NameServer();

    @AutoClose
    private final Echo server = new ReactorEcho("127.0.0.1");

    @ParameterizedTest
    @ValueSource(strings = {"store.test", "long.store.test"})
    void reactorResolves(String name) {
        String answer = HttpClient.create()
                .runOn(HawserReactor.loops())
                .resolver(spec -> spec.searchDomains(List.of())
                        .dnsAddressResolverGroupProvider(
                                builder -> new DnsAddressResolverGroup(builder.nameServerProvider(
                                        new SingletonDnsServerAddressStreamProvider(names.address)))))
                .post()
                .uri("http://" + name + ":" + server.port())
                .send((_, out) -> out.sendString(Mono.just(name)))
                .responseContent()
                .aggregate()
                .asString()
                .block();
        assertThat(answer).isEqualTo(name);
    }

    @ParameterizedTest
    @ValueSource(strings = {"store.test", "long.store.test"})
    void soDoesVertx(String name) {
        HawserVertx transport = HawserVertx.transport();
        Vertx vertx = Vertx.builder()
                .with(new VertxOptions()
                        .setAddressResolverOptions(new AddressResolverOptions()
                                .addServer("127.0.0.1:" + names.address.getPort())
                                .setSearchDomains(List.of())))
                .withTransport(transport)
                .build();
        try {
            Buffer answer = vertx.createHttpClient()
                    .request(HttpMethod.POST, server.port(), name, "/")
                    .compose(post -> post.send(name).compose(HttpClientResponse::body))
                    .await();
            assertThat(answer).hasToString(name);
            assertThat(transport.factory().count(Counter.SHM_BYTES_SENT)).isPositive();
        } finally {
            vertx.close().await();
        }
        assertThat(transport.factory().resources()).isEmpty();
    }
}
