package dev.hawser.examples.frameworks;

import dev.hawser.frameworks.HawserReactor;
import java.util.Objects;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;

/** HTTP, on Reactor Netty. */
public final class ReactorEcho implements Echo {
    private final DisposableServer server;
    private final HttpClient client;

    public ReactorEcho(String host) {
        server = HttpServer.create()
                .runOn(HawserReactor.loops())
                .host(host)
                .handle((request, response) -> response.send(request.receive().retain()))
                .bindNow();
        client = HttpClient.create().runOn(HawserReactor.loops()).host(host).port(server.port());
    }

    @Override
    public byte[] apply(byte[] request) {
        return Objects.requireNonNull(client.post()
                .uri("/")
                .send((_, out) -> out.sendByteArray(Mono.just(request)))
                .responseContent()
                .aggregate()
                .asByteArray()
                .block());
    }

    @Override
    public int port() {
        return server.port();
    }

    @Override
    public void close() {
        server.disposeNow();
    }
}
