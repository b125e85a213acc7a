<?xml version='1.0' encoding='UTF-8'?>
<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/">
  <header>
    <sent>2026-03-12T09:00:00+01:00</sent>
  </header>
  <itemSet>
    <newsItem guid="urn:newsml:example.org:20260101:260312-930-100001" xml:lang="de" version="1" standard="NewsML-G2" standardversion="2.23" conformance="power">
      <catalogRef href="http://www.iptc.org/std/catalog/catalog.IPTC-G2-Standards_32.xml"/>
      <catalogRef href="http://g2.dpa.com/catalog/catalog001.xml"/>
      <itemMeta>
        <itemClass qcode="ninat:text"/>
        <provider literal="example.org">
          <name>bildtext-Beispieldienst</name>
        </provider>
        <versionCreated>2026-03-12T09:00:00+01:00</versionCreated>
        <pubStatus qcode="stat:usable"/>
        <edNote role="dpaednoterole:dpacontacts" pubconstraint="dpapconstraint:nonpublic">Redaktion: Jo Beispiel, redaktion@example.org</edNote>
        <link rel="irel:seeAlso" residref="urn:newsml:example.org:20260101:260312-935-200001">
          <itemClass qcode="ninat:picture"/>
        </link>
      </itemMeta>
      <contentMeta>
        <keyword>Raumfahrt</keyword>
        <keyword>Ausstellung</keyword>
        <subject qcode="medtop:13000000"/>
        <subject type="dpatype:category" qcode="dpacat:ku"/>
        <headline>Ausstellung würdigt Pionierinnen der Raumfahrt</headline>
        <dateline>Falkenried (bsp) - </dateline>
        <creditline>Beispieldienst</creditline>
      </contentMeta>
      <contentSet>
        <inlineXML contenttype="application/xhtml+xml">
          <html xmlns="http://www.w3.org/1999/xhtml">
            <head>
              <title>Ausstellung würdigt Pionierinnen der Raumfahrt</title>
            </head>
            <body>
              <header>
                <h1>Ausstellung würdigt Pionierinnen der Raumfahrt</h1>
              </header>
              <section class="main">
                <p><span class="dateline">Falkenried (bsp) - </span>Das Technikmuseum Falkenried widmet den Pionierinnen der Raumfahrt eine Ausstellung. Im Mittelpunkt steht die frühere US-Astronautin Eileen Collins. Sie führte 1999 als erste Frau das Kommando an Bord eines Space Shuttles.</p>
                <p>«Wir zeigen, wie lang der Weg ins All für Frauen war», sagte Museumsleiterin Hanna Wendrich. Zu sehen sind rund 120 Fotos, Briefe und Modelle.</p>
                <p>Die Ausstellung läuft bis Ende Oktober. Für Schulklassen ist der Eintritt frei.</p>
              </section>
            </body>
          </html>
        </inlineXML>
      </contentSet>
    </newsItem>
  </itemSet>
</newsMessage>
