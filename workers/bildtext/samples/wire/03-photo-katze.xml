<?xml version='1.0' encoding='UTF-8'?>
<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/">
  <header>
    <sent>2026-03-12T09:40:00+01:00</sent>
  </header>
  <itemSet>
    <newsItem guid="urn:newsml:example.org:20260101:260312-935-200002" xml:lang="de" version="1" standard="NewsML-G2" standardversion="2.23" conformance="power">
      <catalogRef href="http://www.iptc.org/std/catalog/catalog.IPTC-G2-Standards_32.xml"/>
      <catalogRef href="http://g2.dpa.com/catalog/catalog001.xml"/>
      <itemMeta>
        <itemClass qcode="ninat:picture"/>
        <provider literal="example.org">
          <name>bildtext-Beispieldienst</name>
        </provider>
        <versionCreated>2026-03-12T09:40:00+01:00</versionCreated>
        <pubStatus qcode="stat:usable"/>
      </itemMeta>
      <contentMeta>
        <contentCreated>2026-03-12</contentCreated>
        <located literal="poi" type="cpnat:poi"/>
        <keyword>Tiere</keyword>
        <keyword>Katze</keyword>
        <keyword>Tierheim</keyword>
        <subject type="dpatype:category" qcode="dpacat:vm"/>
        <headline>Tierheim Falkenried</headline>
        <creditline>Stefan van der Walt</creditline>
        <description role="drol:caption">Eine getigerte Katze blickt im Tierheim in die Kamera.</description>
        <description role="dpadrol:caption-extended">12.03.2026, Hessen, Falkenried: Eine getigerte Katze blickt im Tierheim in die Kamera. Foto: Stefan van der Walt +++ Beispieldienst +++</description>
      </contentMeta>
      <assert literal="poi">
        <POIDetails>
          <address>
            <locality>
              <name>Falkenried</name>
            </locality>
            <area>
              <name>Hessen</name>
            </area>
            <country>
              <name>Deutschland</name>
            </country>
          </address>
        </POIDetails>
      </assert>
      <contentSet>
        <remoteContent contenttype="image/jpeg" href="03-photo-katze.jpg"/>
      </contentSet>
    </newsItem>
  </itemSet>
</newsMessage>
