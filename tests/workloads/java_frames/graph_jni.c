/* The native methods of Graph.java. */
#include <jni.h>

jint Java_Graph_jni_1empty(JNIEnv *env, jclass graph, jint i);
jint Java_Graph_jni_1out(JNIEnv *env, jclass graph, jint i);

jint Java_Graph_jni_1empty(JNIEnv *env, jclass graph, jint i)
{
	return i;
}

jint Java_Graph_jni_1out(JNIEnv *env, jclass graph, jint i)
{
	static jmethodID back;
	if (!back)
		back = (*env)->GetStaticMethodID(env, graph, "jni_out_back", "(I)I");
	return (*env)->CallStaticIntMethod(env, graph, back, i) + 1;
}
