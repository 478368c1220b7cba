package dev.hawser.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
    private static final byte[] TOKEN = new byte[32];

    private static SparkConf conf(String... settings) {
        SparkConf conf = new SparkConf(false);
        Arrays.stream(settings).map(setting -> setting.split("=", 2)).forEach(pair -> conf.set(pair[0], pair[1]));
        return conf;
    }

    private static Options options(byte[] token, String... settings) {
        SparkConf conf = conf(settings);
        return Settings.options(
                conf,
                "1",
                token,
                new org.apache.spark.SecurityManager(
                        conf, scala.Option.empty(), org.apache.spark.SecurityManager.$lessinit$greater$default$3()));
    }

    @ParameterizedTest
    @ValueSource(strings = {"peer-timeout=7s", "peerTimeout=7s", "peer.timeout=7 s", "PEER_TIMEOUT= 7s "})
    void anOptionIsSetHoweverItIsSpelt(String setting) {
        assertThat(options(TOKEN, "spark.hawser." + setting).get(Option.PEER_TIMEOUT))
                .hasSeconds(7);
    }

    @Test
    void theDriverNamesAWrongSetting() {
        assertThatThrownBy(() -> Settings.check(conf("spark.hawser.transprot=tcp")))
                .hasMessageContainingAll("spark.hawser.transprot", "did you mean transport");
        assertThatThrownBy(() -> Settings.check(conf("spark.hawser.window=wide")))
                .hasMessageContainingAll("spark.hawser.window", "wide");
        assertThatThrownBy(() ->
                        Settings.check(conf("spark.hawser.secret-encrypts=false", "spark.network.crypto.enabled=true")))
                .hasMessageContaining("would undo");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "spark.network.crypto.enabled",
                "spark.authenticate.enableSaslEncryption",
                "spark.ssl.rpc.enabled",
                "spark.hawser.secret-encrypts"
            })
    void hawserEncryptsIfSparkDoes(String setting) {
        assertThat(options(TOKEN, setting + "=true").get(Option.SECRET_ENCRYPTS))
                .isTrue();
        assertThat(options(TOKEN, setting + "=false").get(Option.SECRET_ENCRYPTS))
                .isFalse();
    }

    @Test
    void onlyTheApplicationsOwnExecutorsAreAdmitted() throws Exception {
        String[] own = {"spark.authenticate=true", "spark.authenticate.secret=a"};
        byte[] otherToken = Executors.bytes(1, 32);
        try (Node server = Node.open(options(TOKEN, own))) {
            InetSocketAddress address = server.listen("127.0.0.1:0").address();
            for (Options stranger : List.of(
                    Options.defaults(),
                    options(TOKEN),
                    options(otherToken, own),
                    options(TOKEN, own[0], own[1] + "b"))) {
                try (Node node = Node.open(stranger)) {
                    assertThatThrownBy(() -> node.connect(address)).isInstanceOf(HawserException.Refused.class);
                }
            }
            try (Node node = Node.open(options(TOKEN, own))) {
                assertThat(node.connect(address).peerName()).isEqualTo("1");
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "transport=rdma, true",
        "transport=tcp, false",
        "tls-ca-file=/ca.pem, true",
        "secret-encrypts=true, true",
        "window=1m, false"
    })
    void sparkDoesNotStandInForWhatOnlyHawserGives(String setting, boolean demanded) {
        assertThat(Settings.demandsHawser(conf("spark.hawser." + setting))).isEqualTo(demanded);
    }

    @ParameterizedTest
    @CsvSource({"4.1.2, 25", "4.20.0, 25", "5.0.0, 25", "4.3.0, 21"})
    void otherVersionsAreNamed(String spark, int java) {
        assertThatThrownBy(() -> HawserShuffleManager.checked(conf(), spark, java))
                .hasMessageContainingAll("needs Spark 4.2 or 4.3 on Java 25", "Spark " + spark + " on Java " + java);
    }

    @Test
    void norForTlsThatASystemPropertyAsksFor() {
        System.setProperty("hawser.tls-ca-file", "/ca.pem");
        try {
            assertThat(Settings.demandsHawser(conf())).isTrue();
        } finally {
            System.clearProperty("hawser.tls-ca-file");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "spark.authenticate=false, true",
        "spark.authenticate=true, false",
        "spark.hawser.tls-ca-file=/ca.pem, false"
    })
    void aKeyThatAnyoneCanAskForDoesNotReplaceSparksTls(String setting, boolean refused) {
        assertThat(Settings.wouldWeakenTls(conf("spark.ssl.rpc.enabled=true", setting)))
                .isEqualTo(refused);
    }

    @Test
    void whereSparkCannotStandInAPauseIsBorneAsLongAsSparkWould() {
        assertThat(options(TOKEN, "spark.hawser.transport=rdma", "spark.network.timeout=5min")
                        .get(Option.PEER_TIMEOUT))
                .hasMinutes(5);
    }
}
