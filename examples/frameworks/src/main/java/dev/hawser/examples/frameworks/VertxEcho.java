package dev.hawser.examples.frameworks;

import dev.hawser.frameworks.HawserVertx;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;

/** HTTP, on Vert.x. */
public final class VertxEcho implements Echo {
    private final Vertx vertx;
    private final HttpClient client;
    private final String host;
    private final int port;

    /** Give it {@code HawserVertx.transport()}. */
    public VertxEcho(String host, HawserVertx transport) {
        this.host = host;
        vertx = Vertx.builder().withTransport(transport).build();
        port = vertx.createHttpServer()
                .requestHandler(request ->
                        request.body().onSuccess(body -> request.response().end(body)))
                .listen(0, host)
                .await()
                .actualPort();
        client = vertx.createHttpClient();
    }

    @Override
    public byte[] apply(byte[] request) {
        return client.request(HttpMethod.POST, port, host, "/")
                .compose(post -> post.send(Buffer.buffer(request)).compose(HttpClientResponse::body))
                .await()
                .getBytes();
    }

    @Override
    public int port() {
        return port;
    }

    @Override
    public void close() {
        vertx.close().await();
    }
}
