package dev.hawser.examples.frameworks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Counter;
import dev.hawser.Options;
import dev.hawser.frameworks.HawserGrpc;
import dev.hawser.frameworks.HawserReactor;
import dev.hawser.frameworks.HawserVertx;
import dev.hawser.netty.HawserLoops;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Noise;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpMethod;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FrameworksTest {
    private static final String HOST = "127.0.0.1";
    private static final int SIZE = 200_000;
    private static final int CLIENTS = 20;

    @ParameterizedTest
    @EnumSource
    void hawserCarriesTheDataOfManyClients(Framework framework) throws Exception {
        try (Framework.Running running = framework.start(HOST)) {
            long before = running.count(Counter.SHM_BYTES_RECEIVED);
            List<CompletableFuture<Void>> clients = IntStream.range(0, CLIENTS)
                    .mapToObj(i -> Jobs.async(() -> assertThat(running.echo().apply(Noise.bytes(SIZE, i)))
                            .isEqualTo(Noise.bytes(SIZE, i))))
                    .toList();
            Jobs.await(CompletableFuture.allOf(clients.toArray(CompletableFuture<?>[]::new)));
            assertThat(running.count(Counter.SHM_BYTES_RECEIVED) - before).isGreaterThan(2L * CLIENTS * SIZE);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"REACTOR", "VERTX", "SPRING"})
    void anOrdinaryClientIsStillServed(Framework framework) throws Exception {
        try (Framework.Running running = framework.start(HOST);
                HttpClient client = HttpClient.newBuilder()
                        .version(HttpClient.Version.HTTP_1_1)
                        .proxy(HttpClient.Builder.NO_PROXY)
                        .build()) {
            HttpRequest post = HttpRequest.newBuilder(
                            URI.create("http://" + HOST + ":" + running.echo().port() + "/"))
                    .POST(HttpRequest.BodyPublishers.ofString("hello"))
                    .build();
            assertThat(client.send(post, HttpResponse.BodyHandlers.ofString()).body())
                    .isEqualTo("hello");
        }
    }

    @Test
    void aClientOfAnOrdinaryServerFailsWithTheRemedyWhichWorks() throws Exception {
        Vertx ordinary = Vertx.vertx();
        Vertx strict = Vertx.builder().withTransport(HawserVertx.transport()).build();
        try (HawserLoops tolerant = HawserLoops.open(
                Options.builder().set("plain-tcp", "WHEN_NEEDED").build())) {
            int port = ordinary.createHttpServer()
                    .requestHandler(request -> request.response().end("plain"))
                    .listen(0, HOST)
                    .await()
                    .actualPort();
            assertThatThrownBy(() -> strict.createHttpClient()
                            .request(HttpMethod.GET, port, HOST, "/")
                            .await())
                    .hasMessageContaining("-Dhawser.plain-tcp=when-needed");
            assertThat(reactor.netty.http.client.HttpClient.create()
                            .runOn(HawserReactor.loops(tolerant))
                            .get()
                            .uri("http://" + HOST + ":" + port)
                            .responseContent()
                            .aggregate()
                            .asString()
                            .block())
                    .isEqualTo("plain");
        } finally {
            strict.close().await();
            ordinary.close().await();
        }
    }

    @Test
    void nothingStartsOnAnotherTransportInSilence() {
        assertThatThrownBy(() -> HawserGrpc.server(io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder.forPort(0)))
                .hasMessageContaining("hawser-grpc-shaded");
        assertThatThrownBy(() -> reactor.netty.http.server.HttpServer.create()
                        .host(HOST)
                        .runOn(HawserLoops.shared().group())
                        .bindNow())
                .isInstanceOf(RuntimeException.class);
        assertThatThrownBy(() -> new SpringEcho(HOST, "--hawser.windw=1m"))
                .rootCause()
                .hasMessageContaining("did you mean window?");
    }

    @Test
    void springTakesPropertiesHasMetersAndSaysSo() {
        PrintStream out = System.out;
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        System.setOut(new PrintStream(log, true, StandardCharsets.UTF_8));
        try (SpringEcho echo = new SpringEcho(HOST, "--hawser.transport=tcp", "--hawser.peerTimeout=1min")) {
            assertThat(echo.apply(new byte[SIZE])).hasSize(SIZE);
            assertThat(log.toString(StandardCharsets.UTF_8)).contains("port " + echo.port() + " runs on Hawser");
            assertThat(echo.context()
                            .getBean(MeterRegistry.class)
                            .get("hawser.bytes")
                            .tags("transport", "tcp", "direction", "received")
                            .functionCounter()
                            .count())
                    .isGreaterThan(2.0 * SIZE);
        } finally {
            System.setOut(out);
        }
        try (SpringEcho echo = new SpringEcho(HOST, "--hawser.enabled=false")) {
            assertThat(echo.apply(new byte[1])).hasSize(1);
            assertThat(echo.context().getBeansOfType(HawserLoops.class)).isEmpty();
        }
    }
}
