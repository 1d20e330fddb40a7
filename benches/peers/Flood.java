import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

/** Reads a number of jobs from each line, floods a pool with them, and prints the nanoseconds for each. */
public class Flood {
    public static void main(String[] arguments) throws Exception {
        var pool = new ThreadPoolExecutor(2, 2, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>());
        for (int warmUp = 0; warmUp < 30; warmUp++) {
            flood(pool, 64_000);
        }
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            System.out.println(flood(pool, Integer.parseInt(line)));
        }
        pool.shutdown();
    }

    static double flood(ThreadPoolExecutor pool, int jobs) {
        var done = new LongAdder();
        long began = System.nanoTime();
        for (int job = 0; job < jobs; job++) {
            long one = job >= 0 ? 1 : 0;
            pool.execute(() -> done.add(one));
        }
        while (done.sum() < jobs) {
            Thread.yield();
        }
        return (double) (System.nanoTime() - began) / jobs;
    }
}
